"""What the site serves to run in the browser: MathJax, Python, and this library.

The first two come through the user's own npm and pip, once for each folder that holds a site.
"""

import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from rsm.build.contents import LIBRARY, files_under
from rsm.playground import room

MATHJAX, PYODIDE = "mathjax@3.2.2", "pyodide@314.0.8"
WANTED = re.compile(r"tex-svg-full\.js|pyodide(-lock\.json|\.mjs|\.asm\.\w+)|python_stdlib\.zip")
WHEELS = "numpy==2.6.0", "msgspec==0.23.0"
BROWSER = "--python-version=3.14", "--platform=pyemscripten_2026_0_wasm32", "--only-binary=:all:"
SECONDS = 120  # for each download


def write_library(path: Path) -> None:
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for file in sorted(LIBRARY.rglob("*.py")):
            if "_book" not in (name := file.relative_to(LIBRARY.parent)).parts:
                archive.writestr(name.as_posix(), file.read_bytes())
        for file in files_under(room.folder()):
            archive.writestr(f"{room.INPUTS}/{file.name}", file.read_bytes())


def fetch(folder: Path, package: str, wheels: tuple[str, ...] = ()) -> bool:
    """Fill a folder with an npm package, and wheels for the browser. False if that fails."""
    if folder.is_dir():
        return True
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parents[1]) as scratch:
        (files := Path(scratch) / "files").mkdir()
        try:
            _from_npm(package, files)
            if wheels:
                pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--retries=0"]
                _run([*pip, *BROWSER, *wheels], files)
        except (OSError, subprocess.SubprocessError):
            return False
        sizes = {file.name: file.stat().st_size for file in sorted(files.iterdir())}
        (files / "sizes.json").write_text(json.dumps(sizes), "utf-8")
        files.rename(folder)
    return True


def _from_npm(package: str, folder: Path) -> None:
    npm = [shutil.which("npm") or "npm", "pack", "--silent", "--prefer-offline"]
    packed = _run([*npm, "--fetch-retries=0", package], folder.parent).split()[-1]
    with tarfile.open(folder.parent / packed) as archive:
        for member in archive:
            name = Path(member.name).name
            if WANTED.fullmatch(name) and (file := archive.extractfile(member)):
                (folder / name).write_bytes(file.read())


def _run(command: list[str], folder: Path) -> str:
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=SECONDS)
    return done.stdout.decode()
