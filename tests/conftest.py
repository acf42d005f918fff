"""Fixtures for all tests."""

import json
import os
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from hypothesis import settings

from rsm import Detection, Frame
from rsm.cli import main
from rsm.scoring import Fact

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def root():
    """The project's folder."""
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def results(root):
    """Reads a committed table: `results("main", "summary")`."""
    return lambda chapter, table: pd.read_csv(root / "book" / "results" / chapter / f"{table}.csv")


@pytest.fixture
def rsm_cli(capsys):
    """Runs the `rsm` command in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Finished(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def morning():
    """Frames and facts: a mug changes places every 50 s, and a weak ghost haunts the shelf."""
    rng, places = np.random.default_rng(0), ["table", "shelf"]
    facts = [Fact("mug", places[k % 2], 50 * k, 50 * k + 50) for k in range(4)]
    frames = []
    for time in range(200):
        seen = [Detection("mug", places[time // 50 % 2], 0.9)] * (rng.random() < 0.8)
        seen += [Detection("cat", "shelf", 0.55)] * (rng.random() < 0.9)
        frames.append(Frame(time, places, seen, viewpoint=f"spot {time}"))
    return frames, facts


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium. Its event loop would block a kernel's, so it lasts for one file."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """`once(name, fill)` is a folder that `fill(folder)` fills once, for all pytest's workers."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def folder_of(name, fill):
        folder, done = base / name, base / f"{name}.done"
        with FileLock(base / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                fill(folder)
                done.touch()
        return folder

    return folder_of


@pytest.fixture(scope="session")
def site(once):
    """The folder of the site, built once from the committed notebooks. `RSM_SITE` names another."""
    from rsm.build.book import build_book

    if built := os.environ.get("RSM_SITE"):
        return Path(built).resolve()
    if not shutil.which("npm"):
        pytest.skip("npm is not installed, so the script for maths cannot be had")
    return once("book", lambda folder: build_book(folder, run="none")) / "_build" / "html"


@pytest.fixture(scope="session")
def rerun(once, root):
    """`rerun("main", seeds=2)` runs papermill, once for each set of parameters and with one job.

    It returns the run's `out_dir`, which also holds the executed `out.ipynb`.
    """
    from rsm.paper.records import fingerprint

    def run(name, **parameters):
        def fill(folder):
            command = [sys.executable, "-m", "papermill", f"notebooks/{name}.ipynb"]
            command += [folder / "out.ipynb", "--no-request-save-on-cell-execute"]
            for key, value in ({"jobs": 1, "out_dir": folder} | parameters).items():
                command += ["-p", key, str(value)]
            done = subprocess.run(command, cwd=root, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr[-3000:]

        return once(f"{name}-{fingerprint(parameters)}", fill)

    return run


@pytest.fixture
def mock_server():
    """A local JSON service. It gives its `replies` in turn, repeats the last, keeps `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((self.path, self.headers, body))
            reply = server.replies.pop(0) if len(server.replies) > 1 else server.replies[0]
            status, content = reply(body) if callable(reply) else reply
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.address = f"http://127.0.0.1:{server.server_port}"
        server.replies, server.requests = [], []
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
