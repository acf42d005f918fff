"""The build, on a book of one small notebook."""

import shutil
import subprocess
import sys

import pytest

from rsm.build import book as build
from rsm.build import running
from rsm.build.book import is_stale
from rsm.build.compare import agree
from rsm.build.notebooks import read_executed
from rsm.build.sources import locate
from rsm.paper import records

OPENING = """# %% [markdown]
# # Tiny

# %% tags=["parameters"]
out_dir = None

# %%
"""
# It imports nothing, and so runs in a third of the time of one with a `Chapter`.
PLAIN = """answer, share = 41, 0.25
open(f"{out_dir}/summary.csv", "w").write(f"answer\\n{answer}\\n")
display({"text/plain": str(share)}, raw=True, metadata={"scrapbook": {"name": "share"}})
"""
RECORDING = """import pandas as pd

from rsm.paper import Chapter

chapter = Chapter("tiny", globals())
table = pd.DataFrame({"answer": [41]})
chapter.save(table, table)
chapter.table("slow", chapter.record("slow", lambda: {"t": table}, ["method 1"], "a step")["t"])
"""


@pytest.fixture
def book(tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "notebooks" / "tiny.py").write_text(OPENING + PLAIN)
    (tmp_path / "_toc.yml").write_text("format: jb-book\nroot: notebooks/tiny\n")
    (tmp_path / "_config.yml").write_text("sphinx: {extra_extensions: [rsm.build.sphinx]}\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(records.MODE, "")
    monkeypatch.setattr(build, "_build_site", lambda root: root)
    return tmp_path


def edit(book, old, new):
    script = book / "notebooks" / "tiny.py"
    script.write_text(script.read_text().replace(old, new))


def kept(book):
    files = [book / "notebooks" / "tiny.ipynb", *(book / "book").rglob("*.*")]
    return {file: file.read_bytes() for file in files}


def test_only_changes_rerun_and_failures_leave_the_results_whole(book, rsm_cli):
    assert rsm_cli("book").status == 0
    before = kept(book)
    assert "unchanged" in rsm_cli("book").err
    (book / "mine.py").write_text("")
    assert "unchanged" not in rsm_cli("book").err and kept(book) == before

    edit(book, "41", "42")
    for failure, cause in [
        ("1 / 0", "ZeroDivisionError"),
        ("import os; os._exit(1)", "kernel died"),
    ]:
        edit(book, "display(", f"{failure}\ndisplay(")
        done = rsm_cli("book")
        assert done.status == 1 and "notebook tiny failed" in done.err and cause in done.err
        assert kept(book) == before
        edit(book, f"{failure}\n", "")


def test_two_notebooks_run_at_once_and_share_the_cores(book, rsm_cli, monkeypatch):
    meeting = """import os, time
open("{0}", "w").close()
deadline = time.time() + 120
while not os.path.exists("{1}"):
    assert time.time() < deadline
    time.sleep(0.05)
open(f"{{out_dir}}/jobs.csv", "w").write(str(jobs))
"""
    for names in [("tiny", "other"), ("other", "tiny")]:
        (book / "notebooks" / f"{names[0]}.py").write_text(OPENING + meeting.format(*names))
    with (book / "_toc.yml").open("a") as contents:
        contents.write("chapters: [{file: notebooks/other}]\n")
    monkeypatch.setattr(running, "cpu_count", lambda: 6)
    assert rsm_cli("book").status == 0
    assert [file.read_text() for file in book.glob("book/results/*/jobs.csv")] == ["3", "3"]


def test_a_rerun_without_the_outside_data_changes_no_file(book, rsm_cli, monkeypatch):
    edit(book, PLAIN, RECORDING)
    edit(book, '"a step")', '"a step", always=True)')
    edit(book, 'lambda: {"t": table}', 'lambda: fetch("a.csv", None) and {"t": table}')
    edit(book, "import pandas", "from rsm.experiments.data import fetch\nimport pandas")
    (book / "a.csv").touch()
    monkeypatch.setenv("RSM_DATA", str(book))
    assert rsm_cli("book").status == 0
    before = kept(book)
    assert read_executed(book, "tiny").metadata.run.seconds > 0
    monkeypatch.delenv("RSM_DATA")
    done = rsm_cli("book")
    assert "Reading the record of a step" in done.err and kept(book) == before


def test_a_readers_first_run_leaves_the_files_if_only_last_digits_differ(book, rsm_cli):
    edit(book, "41", "open('digits').read()")

    def run_in_a_new_clone(digits, *options):
        (book / "digits").write_text(digits)
        shutil.rmtree(book / "_build", ignore_errors=True)
        assert rsm_cli("book", *options).status == 0
        return kept(book)

    before = run_in_a_new_clone("0.5")
    assert run_in_a_new_clone("0.50001") == before
    assert run_in_a_new_clone("0.6") != before


def test_the_readme_follows_a_rerun(book, rsm_cli):
    (book / "book").mkdir()
    quote = "[It](../notebooks/tiny.ipynb#a) gets {glue:text}`/notebooks/tiny.ipynb::share:.0%`."
    (book / "book" / "index.md").write_text(f"No.\n<!-- for the README -->\n{quote}\n<!-- end -->")
    readme, form = book / "README.md", "Mine.\n<!-- from book/index.md -->\n{}\n<!-- end -->\n"
    readme.write_text(form.format("Old."))
    assert rsm_cli("book").status == 0
    assert readme.read_text() == form.format("[It](notebooks/tiny.ipynb#a) gets 25%.")

    (book / "book" / "index.md").write_text(
        f"<!-- for the README -->\n{quote.replace('share', 'rate')}\n<!-- end -->"
    )
    done = rsm_cli("book")
    assert done.status == 1 and "quotes rate from tiny" in done.err and "25%" in readme.read_text()


def test_a_changed_method_makes_its_record_stale_and_nbval_notices(book, rsm_cli):
    def nbval():
        command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "notebooks"]
        return subprocess.run(command, capture_output=True).returncode

    edit(book, PLAIN, RECORDING)
    rsm_cli("book", "--refresh")
    record = book / "book" / "results" / "tiny" / "recorded" / "slow_t.csv"
    assert nbval() == 0
    record.write_text("answer\n40\n")
    assert nbval() == 1

    edit(book, "method 1", "method 2")
    assert rsm_cli("book").status == 0 and is_stale(book, "tiny")
    assert rsm_cli("book", "--refresh").status == 0 and not is_stale(book, "tiny")
    assert record.read_text() == "answer\n41\n"


def test_check_fails_on_another_result_and_writes_nothing(book, rsm_cli):
    (old := book / "book" / "results" / "tiny" / "old.csv").parent.mkdir(parents=True)
    old.write_text("left\n1\n")
    edit(book, "# # Tiny", "# # Tiny\n# {glue:text}`share:.0%`")
    assert rsm_cli("book", "--no-site", "--jobs", "1").status == 0
    assert not old.exists()
    before = kept(book)

    edit(book, "0.25", "0.2501")
    assert rsm_cli("book", "--check").status == 0
    edit(book, "0.2501", "0.26")
    edit(book, "41", "42")
    done = rsm_cli("book", "--check")
    assert done.status == 1 and kept(book) == before
    assert "summary.csv had '41', and now has '42'" in done.err and "'0.26'" in done.err

    edit(book, "display(", "# display(")
    done = rsm_cli("book")
    assert done.status == 1 and "tiny quotes what its run did not offer: share" in done.err


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("verify,0.8125,7.631", "verify,0.8126,7.632", True),
        ("0.0,1e-05", "-0.0,0.000011", True),
        ("0.812 [0.79, 0.83]", "0.815 [0.79, 0.83]", False),
        ("2000,0.5", "2001,0.5", False),
        ("verify,0.5", "adaptive,0.5", False),
        ("verify,0.5", "verify,", False),
    ],
)
def test_only_last_digits_may_differ(old, new, same):
    assert agree(old, new) == same


def test_a_dotted_name_leads_to_its_definition(root):
    path, line = locate("rsm.paper.Chapter.quote")
    assert (root / path).read_text().splitlines()[line - 1].startswith("    def quote(")
    assert locate("rsm.paper.stats") == ("rsm/paper/stats.py", 0)
    assert locate("rsm.paper.Chapter.gone") is locate("rsm.gone.x") is locate("os.path") is None


def test_an_unknown_notebook_is_named(book, rsm_cli):
    done = rsm_cli("book", "--only", "tyny")
    assert done.status == 2 and "Did you mean 'tiny'" in done.err


@pytest.mark.parametrize("name", ["_config.yml", "notebooks/main.py", "book", "_build/x"])
def test_a_folder_with_someone_elses_files_is_left_alone(tmp_path, monkeypatch, rsm_cli, name):
    (own := tmp_path / name).parent.mkdir(exist_ok=True)
    own.write_text("mine")
    monkeypatch.chdir(tmp_path)
    done = rsm_cli("book")
    assert done.status == 2 and "would overwrite" in done.err
    assert [(p, p.read_text()) for p in tmp_path.rglob("*") if p.is_file()] == [(own, "mine")]


def test_a_missing_extra_gives_the_line_that_installs_it(rsm_cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "papermill", None)
    done = rsm_cli("book")
    assert done.status == 2 and "pip install" in done.err and "[book]" in done.err
