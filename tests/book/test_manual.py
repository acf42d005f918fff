"""The examples of the README and the manual, run in order in a folder of their own.

A block after `<!-- file: NAME -->` is saved as that file, and one after `<!-- not run: WHY -->` is
left out. Of shell blocks, the lines that start with `rsm` or `papermill` are run.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "book" / "manual").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- (file|not run): (.+) -->\n)?```(\w+)\n((?s:.*?))```")


@pytest.mark.parametrize("page", [p for p in PAGES if "```" in p.read_text()], ids=lambda p: p.stem)
def test_the_examples_run(page, tmp_path):
    for name in ("book", "examples", "notebooks"):
        (tmp_path / name).symlink_to(ROOT / name)
    commands = []
    for mark, name, language, text in BLOCK.findall(page.read_text()):
        if mark == "file":
            (tmp_path / name).write_text(text)
        elif not mark and language == "python":
            commands.append(["-c", text])
        elif not mark and language == "bash":
            lines = (shlex.split(line, comments=True) for line in text.splitlines())
            commands += [["-m", *line] for line in lines if line[:1] in (["rsm"], ["papermill"])]
    assert commands
    for command in commands:
        quick = ["-p", "seeds", "1"] * (command[1] == "papermill")
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        done = subprocess.run(
            [sys.executable, *command, *quick],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{command}\n{done.stderr[-2000:]}"
