"""The committed notebooks, small reruns of them, and their live controls."""

from pathlib import Path

import pytest

from rsm.build import compare
from rsm.build.book import is_stale
from rsm.build.contents import notebook_names
from rsm.build.notebooks import outputs_of, read_executed, read_source, tags_of, unsupported
from rsm.build.presentation import parameters
from rsm.build.report import FOLDED, write_report
from rsm.paper import Chapter, records

ROOT = Path(__file__).parents[2]
NAMES = notebook_names(ROOT)
SWEEPS = [n for n in NAMES if "seeds" in parameters(read_source(ROOT, n))]
SMALL = {"scaling": {"objects": "100,1000", "seeds": 2}}  # the others take one seed
# Its `runs.csv` is the same for any pairs, and these two come from a record.
QUICKER = SMALL | {"benchmark": {"pairs": "ycbv,tless"}}


@pytest.fixture
def run_cells(monkeypatch):
    """Runs a notebook here, as far as the cell that holds `last`, and returns its globals.

    To be quick it starts no kernel, shows no figure or slider, and takes records for outside data.
    """
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv(records.MODE, "none")
    monkeypatch.setattr(Chapter, "figure", lambda *_: None)
    monkeypatch.setattr("rsm.paper.scrubber", lambda *_, **__: None)

    def run(name, last, **given):
        namespace = {}
        for cell in read_source(ROOT, name).cells:
            if cell.cell_type == "code":
                exec(cell.source, namespace)
                if "parameters" in tags_of(cell):
                    namespace |= {"seeds": 1, "jobs": 1} | given
                if last in cell.source:
                    break
        return namespace

    return run


def check_first_seed(name, folder):
    assert all((folder / file).is_file() for file in ("runs.csv", "summary.csv", "summary.md"))
    compare.write_sample(name, folder)
    if name not in SMALL:
        paper = (ROOT / "book" / "results" / name / compare.SAMPLE).read_text()
        sample = compare.SAMPLE if (folder / compare.SAMPLE).exists() else "runs.csv"
        assert compare.agree(paper, (folder / sample).read_text())


@pytest.mark.parametrize("name", NAMES)
def test_a_notebook_is_current_small_and_clean(name):
    executed, text = read_executed(ROOT, name), (ROOT / "notebooks" / f"{name}.ipynb").read_text()
    assert [c.source for c in executed.cells] == [c.source for c in read_source(ROOT, name).cells]
    assert not is_stale(ROOT, name)
    assert len(text.encode()) < 2_000_000
    assert str(ROOT) + "/" not in text and "injected-parameters" not in text
    assert "ProgressModel" not in text
    assert unsupported(executed) == []
    used = {o.get("metadata", {}).get("rsm", {}).get("record") for o in outputs_of(executed)}
    assert {file.stem for file in (ROOT / "book/results" / name).glob("recorded/*.json")} <= used


@pytest.mark.parametrize("name", SWEEPS)
def test_one_seed_repeats_the_papers_first(run_cells, tmp_path, name):
    run_cells(name, "chapter.save(", out_dir=tmp_path, **QUICKER.get(name, {}))
    check_first_seed(name, tmp_path)


@pytest.mark.thorough
@pytest.mark.parametrize("name", SWEEPS)
def test_papermill_reruns_a_whole_chapter_small_and_it_makes_a_report(rerun, name):
    seeds = 1 if name in ("perception", "language", "two_view", "outcomes") else 2
    folder = rerun(name, **{"seeds": seeds} | SMALL.get(name, {}))
    check_first_seed(name, folder)
    write_report(folder / "out.ipynb", folder / "report.html")
    page = (folder / "report.html").read_text()
    assert "<img" in page and "{glue" not in page and "A widget is left out" not in page


@pytest.mark.parametrize("name", NAMES)
def test_a_chapter_shows_code(name):
    cells = read_executed(ROOT, name).cells
    assert [cell for cell in cells if cell.cell_type == "code" and not tags_of(cell) & FOLDED]


@pytest.mark.parametrize(("name", "label"), [("main", "miss rate"), ("correlated", "strength")])
def test_live_any_value_can_be_run(run_cells, name, label):
    shown = run_cells(name, "any_value", seeds=2, policies="verify", scenarios="moved")
    row, _, picture = shown["any_value"].children
    _, box, refusal = row.children
    box.value = 0.123
    first = picture.value
    assert f"{label} 0.123" in first and "data:image" in first
    box.value = 0.987
    assert picture.value.partition("src=")[2] != first.partition("src=")[2]
    box.value = 7
    assert "from 0 to 1" in refusal.value
