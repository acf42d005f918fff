import json
from pathlib import Path

import pytest

from rsm import Memory


@pytest.fixture(autouse=True, scope="module")
def without_waiting_for_the_disk():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("os.fsync", lambda _: None)
        yield


@pytest.fixture
def cases(monkeypatch):
    """Runs the test among the sample logs."""
    monkeypatch.chdir(folder := Path(__file__).with_name("cases"))
    return folder


@pytest.fixture
def forgetful(monkeypatch):
    """A few rows then stand for the many that no longer wait, and are no longer known singly."""
    monkeypatch.setattr("rsm.logs.buffer.LEAST_PENDING", 10)
    monkeypatch.setattr("rsm.logs.intake.RECENT", 50)


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home.json"


@pytest.fixture
def write(tmp_path):
    def file(name, content):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return file


@pytest.fixture
def fed(rsm_cli, home):
    """`rsm track`, which must succeed."""

    def run(*arguments, memory=home):
        done = rsm_cli("track", *arguments, "--memory", memory)
        assert done.status == 0, done.err
        return done

    return run


@pytest.fixture
def refused(rsm_cli, home):
    """The one short line with which a command refuses, leaving the memory as it was."""

    def run(*arguments, command="track"):
        before = home.exists() and home.read_bytes()
        done = rsm_cli(command, *arguments, "--memory", home)
        assert (done.status, done.out, done.err.count("\n")) == (2, "", 1), done
        assert len(done.err) < 450 and done.err[:-1].isprintable()
        assert before == (home.exists() and home.read_bytes())
        return done.err

    return run


@pytest.fixture
def places_of(home):
    """Where each object with a label is believed to be."""
    return lambda label: sorted(b.place for b in Memory.load(home).instances(label) if b.place)


@pytest.fixture
def asked(rsm_cli, home):
    return lambda *words: json.loads(rsm_cli("where", *words, "--memory", home, "--json").out)


@pytest.fixture(scope="session")
def beliefs():
    def of(path):
        memory = Memory.load(path)
        objects = {x: (memory.instances(x), memory.history(x)) for x in memory.labels()}
        return memory.time, memory.places, objects

    return of
