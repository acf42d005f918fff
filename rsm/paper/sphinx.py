"""A Sphinx extension that serves the widget and maths JavaScript from the site itself.

No wheel ships these files, so they come from npm, through the user's own settings. Without npm
the pages load them from a CDN.
"""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from fnmatch import fnmatch
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.config import Config

PACKAGES = {
    "@jupyter-widgets/html-manager@1.0.15": ("package/dist/embed.js", "package/dist/*.woff2"),
    "mathjax@3.2.2": ("package/es5/tex-svg-full.js",),
}
NPM_SECONDS = 60


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", _serve_locally)
    return {"parallel_read_safe": True}


def _serve_locally(app: Sphinx, config: Config) -> None:
    static = Path(app.outdir).parent / "javascript"
    try:
        if not (static / "vendor").is_dir():
            _download(static / "vendor")
    except (OSError, subprocess.SubprocessError):
        print(
            "npm is missing or failed, so widgets and maths will load from a CDN.", file=sys.stderr
        )
        return
    config.html_static_path = [*config.html_static_path, str(static)]
    config.nb_ipywidgets_js = {"vendor/embed.js": {}}
    config.mathjax_path = "vendor/tex-svg-full.js"


def _download(folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        (files := Path(scratch) / "files").mkdir()
        for package, patterns in PACKAGES.items():
            command = [
                shutil.which("npm") or "npm",
                "pack",
                "--silent",
                "--prefer-offline",
                package,
            ]
            packed = subprocess.run(
                command,
                cwd=scratch,
                check=True,
                capture_output=True,
                text=True,
                timeout=NPM_SECONDS,
            )
            with tarfile.open(Path(scratch) / packed.stdout.split()[-1]) as archive:
                for member in archive:
                    wanted = any(fnmatch(member.name, pattern) for pattern in patterns)
                    if wanted and (content := archive.extractfile(member)):
                        (files / Path(member.name).name).write_bytes(content.read())
        files.rename(folder)
