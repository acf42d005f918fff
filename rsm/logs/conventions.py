"""What tools write in place of a time, a label and two corners."""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping
from reprlib import repr as brief
from typing import Any

from rsm.errors import InputError, shortened
from rsm.files import FilePath
from rsm.tables import open_text

# How four columns make a box. Of the last two forms, the headings do not say what they are.
BOX_FORMS = [
    ("xyxy", ("x1", "y1", "x2", "y2")),
    ("xyxy", ("x0", "y0", "x1", "y1")),
    ("xywh", ("x1", "y1", "w", "h")),
    ("cxcywh", ("cx", "cy", "w", "h")),
    ("sized", ("x", "y", "w", "h")),
    ("listed", ("item0", "item1", "item2", "item3")),
]
# The keys under which coordinates are packed, and the names of a list's items.
PACKED = {
    **dict.fromkeys(("box", "bbox", "bounding_box"), ("item0", "item1", "item2", "item3")),
    **dict.fromkeys(("xyxy", "xyxyn", "bbox_xyxy", "box_xyxy"), ("x1", "y1", "x2", "y2")),
    **dict.fromkeys(("tlwh", "ltwh"), ("x1", "y1", "w", "h")),
    **dict.fromkeys(("xywh", "xywhn", "bbox_xywh", "box_xywh"), ("x", "y", "w", "h")),
    **dict.fromkeys(("position", "point", "center", "centre"), ("x", "y", "z")),
}
NUMBER = r"(?<![\w.])[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
ENDING = re.compile(r"_[a-z]+\.rf\.\w+.*|\.[a-z]\w*$|\.0$", re.IGNORECASE)  # Roboflow adds a hash
LAST_NUMBER = re.compile(r"(.*?)(\d+)(\D*)", re.DOTALL)
CLOCK = re.compile(r"([1-9]\d{9}(\.\d+)?|\d{8}\D\d{6}|\d\d([-.:]\d\d){2})\D*$")
UNUSED_IN_COCO = {12, 26, 29, 30, 45, 66, 68, 69, 71, 83}


def unpack(key: str, value: Any) -> dict[str, Any]:
    """The coordinates in a list or an object, or in a table's cell that holds one as text."""
    if isinstance(value, str):
        pairs = re.findall(rf"(\w+)['\"]? ?: ?(?:[\w.]+\()?({NUMBER})", value[:1000])
        value = dict(pairs) or re.findall(NUMBER, value[:1000])
    if isinstance(value, dict) and "x4" in value:
        try:
            xs, ys = ([float(value[f"{axis}{n}"]) for n in (1, 2, 3, 4)] for axis in "xy")
        except (KeyError, TypeError, ValueError, OverflowError):
            raise InputError(f"a turned box needs four corners, not {brief(value)}") from None
        return {"x1": min(xs), "y1": min(ys), "x2": max(xs), "y2": max(ys)}
    if isinstance(value, dict):
        return value
    names = PACKED[key]
    if len(value) == 1 and isinstance(value[0], list):  # as Ultralytics' box.xyxy.tolist() gives
        value = value[0]
    if len(value) not in (0, len(names), 2 if len(names) == 3 else 4):
        raise InputError(f"{key!r} must hold {len(names)} numbers, not {brief(value)}")
    return dict(zip(names, value, strict=False))


def frame_numbers(names: Collection[str]) -> dict[str, int]:
    """As the names end, if those numbers count frames; or else 0, 1, 2 in their natural order."""
    stems = {name: ENDING.sub("", name[-255:]) for name in names}
    ends = {name: end for name, stem in stems.items() if (end := LAST_NUMBER.fullmatch(stem))}
    if len(ends) == len(stems) and not any(map(CLOCK.search, stems.values())):
        if len({end[1] for end in ends.values()}) == 1:
            return {name: int(end[2]) for name, end in ends.items()}
        videos = {(int(end[2]), re.sub(r"\d", "", end[1])) for end in ends.values()}
        for number, count in Counter(number for number, _ in videos).items():
            if count > 1:
                twins = " and ".join(name for name in ends if int(ends[name][2]) == number)
                raise InputError(f"{shortened(twins)} are both frame {number}; give one video")
    return {name: rank for rank, name in enumerate(sorted(sorted(names), key=natural))}


def natural(name: str) -> list[float | str]:
    parts = re.split(r"(\d{9,}\.\d+|\d+)", name.lower())
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]


class Categories(dict[int, str]):
    """Names by `category_id`, from COCO's annotations."""


def read_names(path: FilePath) -> dict[int, str]:
    """Class names: one a line from 0, a JSON list or mapping, a YOLO data.yaml, or COCO's JSON."""
    import yaml

    with open_text(path) as file:
        text = re.sub("(?m)^```.*", "", file.read()).replace("\xa0", " ").expandtabs(2).strip()
    lines = [line.strip() for line in text.splitlines()]
    try:
        if text.startswith(('["', '{"', "{\n", "{ ")):
            names = _names_in(json.loads(text))
        elif any(line.startswith(("[", "{", "names:", "0:", "1:")) for line in lines):
            names = _names_in(yaml.load(text, yaml.BaseLoader))  # in which "no" stays a word
        else:
            pairs = [line.replace(",", " ").split(None, 1) for line in lines if line]
            names = {int(p[0]): p[1] for p in pairs if len(p) == 2 and p[0].isdecimal()}
            if len(names) < max(1, len(pairs) - 1):  # they are not numbered, as in "41 cup"
                names = {number: line for number, line in enumerate(lines) if line}
    except (yaml.YAMLError, AttributeError, LookupError, TypeError, ValueError, RecursionError):
        names = {}
    if not names:
        raise InputError(f'{path}: expected class names, one a line or as {{"41": "cup"}}')
    return names


def by_category(names: Mapping[int, str], first: int | None, used: set[str]) -> Mapping[int, str]:
    """Names by `category_id`, which COCO and Ultralytics count in their own ways."""
    if first is None:
        if isinstance(names, Categories) or 0 not in names or "0" in used:
            return names
        if len(names) == 80 and (names[0], names.get(79)) == ("person", "toothbrush"):
            ids = sorted({*range(1, 91)} - UNUSED_IN_COCO)
            return {category: names[number] for number, category in enumerate(ids)}
        if str(max(names) + 1) not in used:
            raise InputError(
                "category_id could count --names from 0 or from 1; give --first-category 1 if "
                "Ultralytics wrote it, or else --first-category 0"
            )
    return {number + (first != 0): name for number, name in names.items()}


def _names_in(document: Any) -> dict[int, str]:
    kind = Categories if "categories" in document else dict
    if isinstance(document, dict):
        keys = [key for key in ("names", "categories", "id2label") if key in document]
        document = document[keys[0]] if keys else document
    entries = document.items() if isinstance(document, dict) else enumerate(document)
    pairs = [(x["id"], x["name"]) if isinstance(x, dict) else (n, x) for n, x in entries]
    return kind((int(number), name.strip()) for number, name in pairs if name.strip())
