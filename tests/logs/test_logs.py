import json
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path as Outline

from rsm import InputError
from rsm.logs import Clock, read_log, read_regions
from rsm.logs.regions import regions_of

MOMENTS = st.datetimes(datetime(2000, 1, 1), datetime(2068, 1, 1))
SPELLINGS = {
    "%Y-%m-%dT%H:%M:%S": None,
    "%Y%m%dT%H%M%SZ": None,
    "%Y/%m/%d %H:%M:%S UTC": None,
    "%a, %d %b %Y %H:%M:%S +0000": None,
    "%B %d, %Y at %I:%M:%S %p": None,
    "%d-%b-%y %H:%M:%S": None,
    "%Y-%m-%d_%H-%M-%S": None,
    "%d %b %Y %H.%M.%S": None,
    "%d.%m.%Y %H.%M.%S": "day-first",
    "%d.%m.%Y %H:%M:%S": "day-first",
    "%m/%d/%y %I:%M:%S %p": "month-first",
}


@given(MOMENTS, st.sampled_from(list(SPELLINGS)))
def test_every_spelling_of_a_date_is_one_time(moment, spelling):
    moment = moment.replace(microsecond=0, tzinfo=UTC)
    assert Clock(SPELLINGS[spelling]).seconds(moment.strftime(spelling)) == moment.timestamp()


@given(st.text("0123456789-/.:, TZ+apmjn", max_size=25))
def test_any_text_is_a_time_or_is_refused(text):
    try:
        assert np.isfinite(Clock().seconds(text))
    except InputError as error:
        assert "\n" not in str(error)


def test_zones_and_units():
    noon = datetime(2025, 7, 1, 10, tzinfo=UTC).timestamp()
    assert Clock(zone="Europe/Berlin").seconds("2025-07-01 12:00") == noon
    assert Clock(zone="-02:30").seconds("2025-07-01 07:30") == noon
    assert Clock().seconds("1 Jul 2025 12:00 UTC+2") == noon
    assert Clock(unit="ms").seconds(f"{noon * 1000:.0f}") == noon


def test_one_date_settles_the_order_of_all(tmp_path):
    (log := tmp_path / "log.csv").write_text("time,place,object\n01/02/2025,a,b\n13/02/2025,a,b\n")
    first, second = read_log(log).frames()
    assert second.time - first.time == 12 * 86_400


@given(st.integers(0, 2**32), st.integers(3, 9))
def test_points_in_polygons_agree_with_matplotlib(seed, corners):
    rng = np.random.default_rng(seed)
    polygon, points = rng.random((corners, 2)), rng.random((50, 2))
    regions = regions_of([("a", None, [polygon])])
    inside = [regions.place_at(point) == "a" for point in points]
    assert inside == Outline(polygon).contains_points(points).tolist()


SQUARE = [[0, 0], [4, 0], [4, 4], [0, 4]]
FILES = {
    "names": json.dumps({"table": SQUARE, "tray": [[1, 1], [2, 2]]}),
    "LabelMe": json.dumps(
        {
            "imagePath": "a.png",
            "shapes": [
                {"label": "table", "points": SQUARE, "shape_type": "polygon"},
                {"label": "tray", "points": [[1, 1], [2, 2]], "shape_type": "rectangle"},
            ],
        }
    ),
    "GeoJSON": json.dumps(
        {
            "features": [
                {"properties": {"name": n}, "geometry": {"type": "Polygon", "coordinates": [c]}}
                for n, c in [("table", SQUARE), ("tray", [[1, 1], [2, 1], [2, 2], [1, 2], [1, 1]])]
            ]
        }
    ),
    "CSV": "Place;X;Y\ntable;0;0\ntable;4,0;4\ntray;1;1\ntray;2;2\n",
}


@pytest.mark.parametrize("kind", FILES)
def test_the_smallest_polygon_wins_in_every_format(tmp_path, kind):
    (path := tmp_path / "places").write_text(FILES[kind])
    regions = read_regions(path)
    found = [regions.place_at(point) for point in [(1.5, 1.5), (3, 3), (4, 4), (5, 5)]]
    assert found == ["tray", "table", "table", ""]


@pytest.mark.parametrize("form", ["// the kitchen\n{}", "# the kitchen\n{}", "```json\n{}\n```\n"])
def test_remarks_round_a_places_file_are_passed_over(write, form):
    regions = read_regions(write("places.json", form.format('{\n"#1": [[0, 0], [4, 2]]\n}')))
    assert [(name, [*shape.bounds[2:]]) for name, shape in regions.polygons] == [("#1", [4, 2])]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"a": [[0, 0], [1, 1], [2, 2]]}', "'a' has no area"),
        ('{"a": [[0, 0], [1]]}', "'a' needs a list"),
        ('{"a": [[0, 0], [1, NaN]]}', "'a' needs a list"),
        ('{"a": ', "row 1: not valid JSON"),
        ('// mine\n{"a": ', "row 2: not valid JSON"),
        ("[1, 2]", "expected names and corners"),
        ("{}", "expected some polygons"),
    ],
)
def test_a_bad_places_file_is_refused(tmp_path, content, cause):
    (path := tmp_path / "places.json").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_regions(path)
