import subprocess
import sys
from zipfile import ZipFile

from hatchling.builders.wheel import WheelBuilder

from rsm.build.contents import notebook_names

UNPACK = """
from pathlib import Path
from rsm.build import contents
assert contents.LIBRARY.parent == Path.cwd()
contents.prepare(Path("empty"))
"""


def test_the_wheel_is_small_and_unpacks_into_a_whole_book(root, tmp_path):
    (wheel,) = WheelBuilder(str(root)).build(directory=str(tmp_path), versions=["standard"])
    assert (tmp_path / wheel).stat().st_size < 20e6
    with ZipFile(wheel) as archive:
        archive.extractall(site := tmp_path / "site")
    assert [path.name for path in site.iterdir() if path.suffix != ".dist-info"] == ["rsm"]
    assert (site / "rsm" / "build" / "static" / "controls.js").is_file()
    subprocess.run([sys.executable, "-c", UNPACK], cwd=site, check=True)
    assert notebook_names(site / "empty") == notebook_names(root)
    for file in ("_config.yml", "notebooks/main.py", "book/results/main/summary.csv"):
        assert (site / "empty" / file).read_bytes() == (root / file).read_bytes()
