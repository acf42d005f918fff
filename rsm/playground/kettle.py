"""A robot, a mug and a kettle: our memory and the published vote, on the same looks."""

import math
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from rsm.frame import Detection, Frame, Position
from rsm.memory import Heuristic, Memory
from rsm.perception import Bursty, Glance
from rsm.playground.toy import AGAIN, OURS, VOTE, Buttons, Slider, Toy, bar, percent, side_by_side
from rsm.verification import Budget, Inquiry, Look, Task, Verify

# Metres from the kettle, which stands in the middle of a round table.
PLACES = {"tray": (0.0, 0.56), "mat": (0.58, -0.2)}
KETTLE, TABLE, ORBIT = 0.2, 0.95, 1.4
PIXELS = 100  # to a metre
MUG_AT = {"On the tray": "tray", "On the mat": "mat", "Taken away": None}
SEED = 12  # at the first settings, only the kettle causes an error in the first half minute
AWAY, WAIT = 3600, 30  # seconds
SURE = 0.95


class Kettle(Toy):
    """The robot saw the mug on the tray an hour ago. It is back, with the kettle in the way."""

    controls: ClassVar = {
        "robot": Buttons("Robot", ("Look", "Look five times", "Wait", "Let it choose", AGAIN)),
        "mug": Buttons("Mug", tuple(MUG_AT), "On the tray"),
        "bearing": Slider("Where it stands (°)", 180, 0, 360, 5),
        "miss": Slider("Miss rate", 0.1, 0, 1, 0.01),
        "false": Slider("False-sighting rate", 0.02, 0, 1, 0.01),
        "burst": Slider("Length of a burst (s)", 3.0, 0, 120, 1),
    }

    def respond(self, name: str, value: Any) -> None:
        if name != "robot":
            self.said = "Neither method is told of that. Look, and see what they make of it."
        elif value == "Wait":
            self.time += WAIT
            self.said = f"It waits {WAIT} seconds. A burst may pass, but a kettle does not."
        elif value == "Let it choose":
            self._choose()
        else:
            for _ in range(1 if value == "Look" else 5):
                self._look()

    def start(self) -> None:
        """Walk once round the table, with the mug on the tray, and come back an hour later."""
        self.memory = Memory()
        self.vote = Memory(Heuristic())
        self.time = 0
        self.values |= {name: self.controls[name].start for name in ("mug", "bearing")}
        self._inquiry: Inquiry | None = None
        self._votes, self._last, self.rows = 0, 0, []
        self._alike: list[float] = []  # how far each of a run of like looks moved the belief
        for bearing in range(0, 360, 30):
            frame = self._take(bearing)
            self.memory.observe(frame)
            self.vote.observe(frame)
        self.time += AWAY
        self.said = "An hour ago the robot saw the mug on the tray. Now the kettle is in the way."

    def _take(self, bearing: int) -> Frame:
        """Walk to a bearing, at a metre a second, and take a frame."""
        self.time += 1 + round(ORBIT * math.radians(turn(bearing, self._last)))
        self._last = bearing
        burst = self.values["burst"]
        seen = []
        keep = math.exp(-1 / burst) if burst else 0.0
        for number, place in enumerate(PLACES):
            is_there = place == MUG_AT[self.values["mug"]]
            is_visible = is_there and not is_hidden(PLACES[place], spot_at(bearing))
            silence = self.values["miss"] if is_visible else 1 - self.values["false"]
            glance = Glance(SEED, 2 * number + is_visible, self.time, 0, (0, 0))
            if reading := Bursty(keep, silence).read(glance):
                seen.append(Detection("mug", place, reading.score))
        return Frame(self.time, [*PLACES], seen, position=spot_at(bearing))

    def _look(self) -> None:
        frame = self._take(self.values["bearing"])
        before = {place: self.memory.presence("mug", place, frame.time) for place in PLACES}
        self.memory.observe(frame)
        self._count(frame)
        report = " and the ".join(seen.place for seen in frame.detections)
        if not self.rows or self.rows[-1]["seen"] != report:
            seen = [seen.place for seen in frame.detections] or PLACES
            self._about = max(seen, key=lambda place: before[place])
            self._alike = []
        after = self.memory.presence("mug", self._about)
        self._alike.append(log_odds(after) - log_odds(before[self._about]))
        row = {"seconds": frame.time, "bearing": self.values["bearing"], "seen": report}
        for name, memory in ("ours", self.memory), ("vote", self.vote):
            row |= {f"{name}_{place}": memory.presence("mug", place) for place in PLACES}
        self.rows.append(row)
        self.said = f"It sees a mug on the {report}." if report else "It sees no mug."
        count, first = len(self._alike), self._alike[0]
        if first and 0 < (worth := sum(self._alike) / first) < count:
            self.said += f" These {count} looks were worth {worth:.1f} like the first."

    def _count(self, frame: Frame) -> None:
        """Give the published verifier a frame: one that may raise a conflict, or else a vote."""
        furniture = [Detection(place, place, furniture=True) for place in PLACES]
        frame = replace(frame, detections=[*frame.detections, *furniture])
        reply = frame if self._inquiry else None
        self._votes = self._votes + 1 if self._inquiry else 0
        task = Task("mug", frame, Budget(), lambda look: 0)
        self._inquiry = self._inquiry or Verify()(self.vote, task)
        try:
            while not isinstance(self._inquiry.send(reply), Look):
                reply = None
        except StopIteration:
            self._inquiry = None

    def _choose(self) -> None:
        if not (advice := self.memory.next_look("mug", self.time, SURE)):
            self.said = f"Our memory is at least {percent(SURE)} sure, and asks for no more looks."
            return
        wait = max(0, round(advice.time) - self.time - 1)
        deeds = []
        if advice.new_viewpoint:
            used = [self.values["bearing"], *(row["bearing"] for row in self.rows)]
            clear = {x: min(turn(x, other) for other in used) for x in range(0, 360, 15)}
            self.values["bearing"] = max(clear, key=clear.__getitem__)
            deeds.append("go to a new spot")
        if wait > 1:
            self.time += wait
            deeds.append(f"wait {wait} s")
        self._look()
        self.said = f"Our memory chooses to {' and '.join(deeds) or 'look from here'}. {self.said}"

    def picture(self) -> str:
        counting = f": {self._votes} of 5 votes are in" if self._inquiry else ""
        ours = self._bars("Our memory", self.memory, OURS)
        vote = self._bars(f"The published vote{counting}", self.vote, VOTE)
        return side_by_side(scene(self.values["bearing"], MUG_AT[self.values["mug"]]), ours + vote)

    def _bars(self, title: str, memory: Memory, color: str) -> str:
        shares = {f"on the {x}": memory.presence("mug", x, self.time) for x in PLACES}
        shares["on neither"] = math.prod(
            b.distribution.get(None, 0.0) for b in memory.instances("mug", self.time)
        )
        bars = "".join(bar(name, share, color) for name, share in shares.items())
        return f'<div style="margin:.4em 0"><b>{title}</b>{bars}</div>'


def log_odds(p: float) -> float:
    return math.log(max(p, 1e-12) / max(1 - p, 1e-12))


def turn(bearing: int, other: int) -> int:
    """The degrees between them, the short way round."""
    return abs((bearing - other + 180) % 360 - 180)


def spot_at(bearing: float) -> Position:
    """Where the robot stands, at so many degrees clockwise from the top of the picture."""
    angle = math.radians(bearing)
    return round(ORBIT * math.sin(angle), 6), round(ORBIT * math.cos(angle), 6)


def is_hidden(thing: Position, eye: Position) -> bool:
    """Whether the straight line between them passes through the kettle."""
    line = np.subtract(thing, eye)
    nearest = eye + line * np.clip(-np.dot(eye, line) / np.dot(line, line), 0, 1)
    return bool(np.hypot(*nearest) < KETTLE)


def scene(bearing: float, mug: str | None) -> str:
    """The table from above, with the kettle's shadow as the robot sees it."""

    def at(point: Position) -> str:
        return f'transform="translate({PIXELS * point[0]:.0f} {-PIXELS * point[1]:.0f})"'

    spread = KETTLE / math.sqrt(ORBIT**2 - KETTLE**2)  # of the shadow, for each metre
    near, far = PIXELS * spread * ORBIT, PIXELS * spread * (ORBIT + TABLE)
    end, rim = PIXELS * TABLE - 6, PIXELS * TABLE
    shadow = (
        f"M{-near:.0f} 0L{-far:.0f} {end:.0f}A{rim} {rim} 0 0 0 {far:.0f} {end:.0f}L{near:.0f} 0"
    )
    places = "".join(
        f'<g {at(point)}><rect x="-25" y="-19" width="50" height="38" rx="6" fill="#fff" '
        f'stroke="#B89B6A"/><text y="{-23 if point[1] > 0 else 34}">{name}</text>'
        f"{MUG * (name == mug)}</g>"
        for name, point in PLACES.items()
    )
    hidden = mug and is_hidden(PLACES[mug], spot_at(bearing))
    words = f"The mug is on the {mug}{', hidden' * bool(hidden)}" if mug else "The mug has gone"
    return f"""<svg viewBox="-170 -170 340 340" role="img" aria-label="A table. {words}."
style="display:block;margin:auto;max-height:19em" text-anchor="middle" font-size="15" fill="#222">
<circle r="{rim}" fill="#F1E4CF" stroke="#B89B6A" stroke-width="2"/>{places}
<path d="{shadow}" transform="rotate({bearing})" opacity=".25"/>{POT}
<g data-turns="bearing" style="cursor:grab">
<circle r="{PIXELS * ORBIT}" fill="none" stroke="transparent" stroke-width="50"/>
<circle r="{PIXELS * ORBIT}" fill="none" stroke="#8C8C8C" stroke-dasharray="3 6"/>
<g {at(spot_at(bearing))}>{ROBOT}</g></g></svg>"""


MUG = f"""<path d="M7-6h6a6 6 0 0 1 0 12h-6" fill="none" stroke="{VOTE}" stroke-width="4"/>
<path d="M-14-12h22v20a5 5 0 0 1-5 5h-12a5 5 0 0 1-5-5z" fill="{VOTE}"/>"""
POT = """<path d="M-13-10a13 15 0 0 1 26 0" fill="none" stroke="#444" stroke-width="4"/>
<path d="M-16 8l-14-17 4-3 14 10zM-21 19c-1-20 7-32 21-32s22 12 21 32z" fill="#666"/>"""
ROBOT = f"""<circle r="30" fill="transparent"/><rect x="-19" y="-22" width="38" height="24" rx="7"
fill="{OURS}"/><circle cx="-8" cy="-11" r="4" fill="#fff"/><circle cx="8" cy="-11" r="4"
fill="#fff"/><rect x="-14" y="4" width="28" height="15" rx="4" fill="{OURS}"/>
<circle cx="-9" cy="21" r="5" fill="#666"/><circle cx="9" cy="21" r="5" fill="#666"/>"""
