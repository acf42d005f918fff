"""One table of the 3D rooms, from any of its spots, with what real models reported of it."""

import math
from base64 import b64encode
from collections import Counter
from functools import cache
from html import escape
from pathlib import Path
from typing import Any, ClassVar

from rsm.memory import Memory
from rsm.playground.showcase import Showcase, Shown
from rsm.playground.toy import AGAIN, OURS, VOTE, Buttons, Toy, bar, percent, side_by_side

INPUTS = "book/results/rooms/inputs"
KINDS = {
    "Look again": "ordinary",
    "Look closer": "closer",
    "Second opinion": "opinion",
    "Another detector": "owl",
}
MOST_GHOSTS = 6  # bars
PIXELS = 46  # to a metre, on the map


def folder() -> Path:
    """Where the recording is: inside an installed library, or else in the clone."""
    library = Path(__file__).parents[1]
    return (library / "_book" if (library / "_book").is_dir() else library.parent) / INPUTS


@cache
def table() -> Showcase:
    return Showcase.read(folder())


class Room(Toy):
    """A spot's button takes an ordinary look from there. The truth only colours the picture."""

    controls: ClassVar = {
        "spot": Buttons("Go to spot", tuple(str(number) for number in range(1, 13)), "1"),
        "look": Buttons("From here", (*KINDS, AGAIN)),
    }

    def respond(self, name: str, value: Any) -> None:
        self._look(KINDS.get(value, "ordinary"))

    def start(self) -> None:
        self.memory = Memory()
        self.rows = []
        self.values["spot"] = "1"
        self._position = table().stops[0].position
        self._taken: Counter[tuple[int, str]] = Counter()
        self._look("ordinary")

    def _look(self, kind: str) -> None:
        """Walk to the chosen spot, at a metre a second, and look."""
        spot = int(self.values["spot"]) - 1
        before = self.beliefs()
        start, self._position = self._position, table().stops[spot].position
        time = (self.memory.time or 0) + 1 + round(math.dist(start, self._position))
        self.look = table().look(spot, kind, time, self._taken[spot, kind])
        self.memory.observe(self.look.frame)
        self._taken[spot, kind] += 1
        after = self.beliefs()
        seen = sorted({seen.label for seen in self.look.frame.detections})
        look = {"look": self._taken.total(), "spot": spot + 1, "kind": kind}
        for label, belief in after.items():
            facts = {"there": label in table().labels, "reported": label in seen}
            self.rows.append(look | {"label": label, **facts, "belief": belief})
        most = max(after, key=lambda label: abs(after[label] - before.get(label, 0)))
        self.said = (
            f"Look {look['look']} reports: {', '.join(seen) or 'nothing'}. The belief in the "
            f"{most} moves most, from {percent(before.get(most, 0))} to {percent(after[most])}."
        )

    def beliefs(self) -> dict[str, float]:
        """The chance that each thing is on the table, for those that are or were reported to be."""
        labels = dict.fromkeys([*table().labels, *self.memory.labels()])
        return {label: self.memory.presence(label, table().place) for label in labels}

    def picture(self) -> str:
        beliefs, spot = self.beliefs(), int(self.values["spot"])
        ghosts = sorted(beliefs.keys() - {*table().labels}, key=lambda x: (-beliefs[x], x))
        bars = "<b>Belief in what is there</b>"
        bars += "".join(bar(label, beliefs[label], VOTE) for label in table().labels)
        bars += "<b>and in what is not</b>"
        bars += "".join(bar(label, beliefs[label], OURS) for label in ghosts[:MOST_GHOSTS])
        bars += "<div>&nbsp;</div>" * (MOST_GHOSTS - len(ghosts))  # so that no button moves
        return side_by_side(render(spot, self.look) + plan(spot), bars)


def render(spot: int, look: Shown) -> str:
    """What the camera saw, with the best box of each label: solid if it is right, else dashed."""
    picture = b64encode((folder() / look.picture).read_bytes()).decode()
    judged = sorted(zip(look.frame.detections, look.right, strict=True), key=lambda x: x[0].score)
    boxes = names = ""
    width, height = table().pixels
    for seen, is_right in {seen.label: (seen, right) for seen, right in judged}.values():
        left, top, right, bottom = seen.box or (0, 0, 0, 0)
        # True labels go above their boxes and false ones below, since both may be of one thing.
        color, dashes, y = (VOTE, 0, top - 6) if is_right else (OURS, 7, bottom + 19)
        size = f'width="{right - left:.0f}" height="{bottom - top:.0f}"'
        boxes += f'<rect x="{left}" y="{top}" {size} stroke="{color}" stroke-dasharray="{dashes}"/>'
        text = f"{escape(seen.label)} {seen.score:.2f}"
        names += f'<text x="{(left + right) / 2:.0f}" y="{y:.0f}" stroke="{color}">{text}</text>'
    return f"""<svg viewBox="0 0 {width} {height}" role="img" aria-label="From spot {spot}"
style="display:block"><image href="data:image/webp;base64,{picture}" width="{width}"/>
<g fill="none" stroke-width="3">{boxes}</g><g fill="#fff" stroke-width="6" paint-order="stroke"
stroke-linejoin="round" text-anchor="middle" font-size="18">{names}</g></svg>"""


def plan(chosen: int) -> str:
    """The table and its spots from above. A click on a spot presses its button."""
    x, y = table().middle
    width, depth = table().size
    marks = ""
    for number, stop in enumerate(table().stops, start=1):
        across, down = PIXELS * (stop.position[0] - x), PIXELS * (y - stop.position[1])
        marks += (
            f'<g data-presses="spot" data-value="{number}" style="cursor:pointer" '
            f'transform="translate({across:.0f} {down:.0f})">'
            f'<circle r="7" fill="{OURS if number == chosen else "#555"}"/>'
            f'<text y="3" fill="#fff">{number}</text></g>'
        )
    size = f'width="{PIXELS * width:.0f}" height="{PIXELS * depth:.0f}"'
    top = f'<rect x="{-PIXELS * width / 2:.0f}" y="{-PIXELS * depth / 2:.0f}" {size}'
    return f"""<svg viewBox="-96 -96 192 192" aria-hidden="true" text-anchor="middle" font-size="9"
style="display:block;margin:.3em auto;width:16em;max-width:100%">
{top} fill="#B89B6A"/>{marks}</svg>"""
