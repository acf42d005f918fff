"""Settings shared by the tests and by nbval."""

import gc
import os

import pytest

# Each core has a worker already, so the threads of numpy and torch would only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# With torch and the rest imported, each full collection walks through millions of objects.
gc.set_threshold(50_000)

# nbval reruns these at the paper's size. The others are rerun on one seed by
# tests/book/test_notebooks.py, and at the paper's size by `make check`.
QUICK = ("tutorial", "walkthrough")
# The slowest files, slowest first. A worker takes a whole file, so one of these that started late
# would run on alone.
SLOW = (
    "tests/book/test_pages.py",
    "tests/book/test_manual.py",
    "tests/book/test_notebooks.py",
    "tests/experiments/test_chapters.py",
    "tests/build/test_build.py",
    "tests/book/test_playground.py",
    "tests/build/test_report.py",
    "tests/memory/test_storage.py",
    "tests/rooms/test_live.py",
    "tests/paper/test_sweep.py",
    "tests/cli/test_detect.py",
    *(f"notebooks/{name}.ipynb" for name in QUICK),
)


def pytest_addoption(parser):
    parser.addoption(
        "--thorough",
        action="store_true",
        help="also run the slow tests: whole chapters, every page in a browser, the whole PDF",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "thorough: slow, and run only with --thorough, as in CI")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("thorough"):
        items[:] = [item for item in items if not item.get_closest_marker("thorough")]
    rank = {file: number for number, file in enumerate(SLOW)}
    items.sort(key=lambda item: rank.get(item.nodeid.partition("::")[0], len(SLOW)))


def pytest_ignore_collect(collection_path):
    return (
        True if collection_path.suffix == ".ipynb" and collection_path.stem not in QUICK else None
    )


def pytest_collectstart(collector):
    """nbval compares results, and not progress bars."""
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("stderr",)


def pytest_sessionfinish(session):
    """In CI everything is installed, so a skipped test is a fault.

    The one excuse is a machine with neither a network nor a copy of the 3D rooms' assets.
    """
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    skipped = [str(report.longrepr) for report in reporter.stats.get("skipped", ())]
    if not os.environ.get("RSM_DATA"):
        skipped = [reason for reason in skipped if "folder that holds rooms/" not in reason]
    if os.environ.get("RSM_NO_SKIPS") and skipped:
        reporter.write_line("\nRSM_NO_SKIPS is set, and tests were skipped.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
