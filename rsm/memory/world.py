"""How things move: the second layer of the model. `book/method.md` explains it.

There is a *cell* for each label at each place where it has been reported. Each label has one
*mover*, which is in one of its cells or away, and has one of several paces. A cell without the
mover may hold a *twin*, another thing of that label. Arrays have a row for each cell.
The equations come first. `World` keeps the cells, and a `Forecast` applies the equations to some.
"""

from functools import cache
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from rsm.memory.settings import ODD, Settings
from rsm.memory.table import LEAST, NEVER, TINY, Array, Rows, Table, column, unit

DAY = 86_400
# All were chosen on the design data.
PACES = 3 * 10.0 ** np.arange(7)  # the seconds between two moves that a thing may have
SPREAD = (2.0, 0.01)  # of the prior over paces, in natural logarithms; and its floor
SLOTS = 48  # of a day, for habits
HABIT = (0.4, 0.9, 2.0)  # a check's weight a slot away, and a check later; the prior's, in checks
YEAR = 365 * DAY  # in which a habit fades, unless it is confirmed
CROWD = 64  # the most cells that a label's mover visits, and that one look at a place can miss

# The two axes of a cell's state: whether a thing is there, and whether that has just changed.
EMPTY, OCCUPIED = 0, 1
AS_BEFORE, CHANGED = 0, 1
# Labels that no detection can have: for all that is yet to be reported at a place, and for itself.
BLANK, ITSELF = "", " "
AWAY = ""  # the place of a mover that is in none of its cells


class Groups:
    """Several labels are computed at once. `sizes` has the number of rows of each."""

    def __init__(self, sizes: Rows) -> None:
        self.sizes, self.starts = sizes, sizes.cumsum() - sizes

    def total(self, values: Array) -> Array:
        """For each row, the sum over its label's rows."""
        return np.add.reduceat(values, self.starts).repeat(self.sizes, axis=0)


def either(mover: Array, twin: Array) -> Array:
    """The chance that a cell is occupied."""
    return 1 - (1 - mover) * (1 - twin)


@cache
def paces(lifetime: float, learned: bool = True) -> tuple[Array, Array]:
    """The seconds between two moves that a thing may have, and their prior."""
    if not learned:
        return np.array([lifetime]), np.ones(1)
    deviation = np.log(PACES / lifetime) / SPREAD[0]
    return PACES, unit(np.exp(-(deviation**2) / 2) + SPREAD[1])


def slot_of(time: float | Array) -> Array:
    return np.floor(time * (SLOTS / DAY))


@cache
def _nearness(slot: int) -> Array:
    apart = np.abs((np.arange(SLOTS) - slot + SLOTS // 2) % SLOTS - SLOTS // 2)
    return np.array([HABIT[0] ** apart, np.ones(SLOTS)]).T


def usual_occupancy(counts: Array, time: float, birth: float, kept: Array) -> Array:
    """The share of checks near this time of day that found each cell occupied.

    `counts` has how often each was occupied, then checked, in each slot. They count as far as they
    are `kept`. The share of all its checks is the prior, and `birth` is the prior of that.
    """
    sums = counts.reshape(-1, SLOTS) @ _nearness(int(slot_of(time) % SLOTS))
    occupied, ever_occupied, checked, ever_checked = kept * sums.reshape(-1, 4).T
    ever = (ever_occupied + birth) / (ever_checked + 1)
    return (occupied + HABIT[2] * ever) / (checked + HABIT[2])


def habit(occupancy: Array, away: Array, groups: Groups) -> Array:
    """Where a mover is put down: in each cell by its usual occupancy, and otherwise away."""
    weights = occupancy + away * np.maximum(1 - groups.total(occupancy), ODD)
    return weights / (groups.total(weights) + LEAST)


def predict(belief: Array, leaving: Array, landing: Array, groups: Groups) -> Array:
    """p(c) ← (1 − λ) p(c) + λ h(c), in two parts: what has stayed, and what has arrived.

    A thing is picked up with the chance `leaving`, λ, and put down as `landing`, h, says.
    """
    lifted = belief * leaving
    stayed = belief - lifted * (1 - landing)
    arrived = landing * (groups.total(lifted) - lifted)
    return np.concatenate([stayed[:, None], arrived[:, None]], axis=1)


def predict_twins(twin: Array, gain: Array, loss: Array, rest: Array, departed: Array) -> Array:
    """The state of a cell without the mover: empty or occupied, then as before or just changed.

    The mover has `departed` from it, or with the chance `rest` was not there and has not come.
    """
    empty, occupied = rest * (1 - twin), rest * twin
    flows = [empty * (1 - gain), occupied * loss + departed, occupied * (1 - loss), empty * gain]
    return (np.array(flows) / (rest + departed)).T.reshape(-1, 2, 2)


def update(
    mover: Array, without: Array, likelihood: Array, strayed: Array, missed: Array, groups: Groups
) -> tuple[Array, Array, Array]:
    """Bayes' rule: p(c) ← p(c) P(look | mover in c) / P(look | mover not in c), normalised.

    `mover` is indexed by cell, stayed or arrived, and pace. `without` and `likelihood` are indexed
    by cell, empty or occupied, and as before or just changed. A mover may have been `missed` in its
    cell and have `strayed` to another, with those two likelihoods. Returns the new `mover`
    and `without`, and for each cell the chance that its report was such a stray, if it is empty.
    """
    without = without * likelihood
    chance = without.sum((1, 2))
    strayed, missed = strayed / chance, missed / chance
    source = groups.total(mover.sum((1, 2)) * missed)
    ratio = likelihood[:, OCCUPIED] / chance[:, None] + (missed * groups.total(strayed))[:, None]
    mover = mover * ratio[:, :, None]

    here = mover.sum((1, 2))
    total = groups.total(here) + TINY**3
    stray = np.minimum(strayed * source / (total - here + LEAST * total), 1)
    without *= ((1 - stray) / chance)[:, None, None]
    without[:, EMPTY, AS_BEFORE] += stray
    return mover / total[:, None, None], without, stray / (without[:, EMPTY].sum(1) + TINY)


class Cells(Table):
    """A row for each cell."""

    mover: Array  # the chance that the label's mover is here and has each pace
    twin: Array  # the chance that it is occupied if the mover is not here
    usual_twin: Array
    counts: Array = column(np.zeros((2, SLOTS)))  # times occupied, and checked, in each slot
    noted: Array = column([0, 0])  # its mean occupancy, and its looks, in the slot of its last look
    wear: Array = column([0, 0])  # adds up −log P(not new), of "empty" and of "occupied"
    roams: Array = column(0)  # 1 if the mover may come here
    away: Array = column(0)  # 1 in the row of a mover that is away
    time: Array = column(NEVER)  # that the row stands at
    looked: Array = column(NEVER)

    def occupancy(self) -> Array:
        return np.minimum(either(self.mover.sum(1), self.twin), 1)

    def count(self, looked: Rows, occupancy: Array) -> None:
        """Add to the habits. All looks in one slot of the day are one check, of their mean."""
        slot = slot_of(self.time[looked[0]])
        counts = self.counts[:, :, int(slot % SLOTS)]
        if len(first := looked[slot_of(self.looked[looked]) < slot]):
            counts[first] = HABIT[1] * counts[first] + (0, 1)
            self.noted[first] = 0
            checks = self.counts[first, 1].sum(1)
            step = (self.twin[first] - self.usual_twin[first]) / (checks + 1)
            self.usual_twin[first] += step * (checks > 1)
        mean, count = self.noted[looked].T
        change = (occupancy - mean) / (count + 1)
        self.noted[looked] = np.array([mean + change, count + 1]).T
        counts[looked, 0] += change


class World(Struct):
    """`names` has each cell's label and place. A place has more cells if it holds several alike."""

    settings: Settings
    cells: Cells
    names: list[tuple[str, str]]
    of: dict[str, list[int]] = {}  # the cells by label, "away" first
    at: dict[str, dict[str, list[int]]] = {}  # the cells by place, then label
    queues: dict[str, list[int]] = {}  # the cells by place: the blank one, then the rest in turn
    pieces: int = 0  # of furniture

    @classmethod
    def new(cls, settings: Settings) -> Self:
        _, prior = paces(settings.lifetime, settings.habits)
        twin = np.array([settings.birth])
        cells = Cells(mover=np.zeros((1, len(prior))), twin=twin, usual_twin=twin.copy())
        return cls(settings, cells, [(BLANK, AWAY)])

    def blank(self, place: str) -> int:
        """The cell that takes the misses of every label not yet reported at a place."""
        return self.queues[place][0] if place in self.queues else self._add(BLANK, place, like=0)

    def blanks(self, cells: list[int]) -> list[int]:
        return [self.queues[self.names[cell][1]][0] for cell in cells]

    def named(self, label: str, place: str) -> list[int]:
        return self.at.get(place, {}).get(label, [])

    def add(self, label: str, place: str, time: float, beside: bool = False) -> int:
        """One more cell, with its blank cell's chance.

        That goes to the mover as far as it is away, unless this thing is seen `beside` another.
        """
        cell, cells = self._add(label, place, like=self.blank(place)), self.cells
        if label == ITSELF:
            cells.twin[cell] = cells.usual_twin[cell] = 1
            self.pieces += 1
            return cell
        if label not in self.of:
            away = self._add(label, AWAY, like=0)
            _, cells.mover[away] = paces(self.settings.lifetime, self.settings.habits)
            cells.away[away], cells.twin[away], cells.usual_twin[away] = 1, 0, 0
            cells.time[away] = min(time - 1, max(cells.time[cell], time - DAY))
        self.of[label].append(cell)
        if len(self.of[label]) <= CROWD:
            away = self.of[label][0]
            cells.mover[cell] = cells.mover[away] * cells.twin[cell] * (not beside)
            cells.mover[away] -= cells.mover[cell]
            no_twin = (1 - cells.twin[cell]) / (1 - cells.mover[cell].sum())
            cells.twin[cell] = max(1 - no_twin, 0)
            cells.roams[cell], cells.time[cell] = 1, cells.time[away]
        return cell

    def chance(self, cell: int) -> float:
        """The chance that a cell was occupied when it was last brought up to date."""
        return float(either(self.cells.mover[cell].sum(), self.cells.twin[cell]))

    def in_view(self, place: str) -> list[int]:
        """A place's cells. Those of a crowd take turns, so that a look has a bounded cost."""
        self.blank(place)
        queue = self.queues[place]
        cells = queue[:CROWD]
        if len(queue) > CROWD:
            del queue[1:CROWD]
            queue += cells[1:]
        return cells

    def voices(self, cells: list[int]) -> Array:
        """What each cell says of a camera. See `ErrorModel.learn`."""
        labels, voices = len(self.of) + self.pieces, np.zeros(len(cells))
        for i, cell in enumerate(cells):
            label, place = self.names[cell]
            if label in (BLANK, ITSELF):
                voices[i] = -1 if label else max(labels - len(self.at[place]), 0) + 2
        return voices

    def forget(self, label: str) -> None:
        for cell in self.of.pop(label, ()):
            place, self.names[cell] = self.names[cell][1], (BLANK, AWAY)
            if place != AWAY:
                self.at[place].pop(label, None)
                self.queues[place].remove(cell)

    def _add(self, label: str, place: str, like: int) -> int:
        self.cells.add(cell := len(self.names), like)
        self.names.append((label, place))
        if place == AWAY:
            self.of[label] = [cell]
        else:
            self.at.setdefault(place, {}).setdefault(label, []).append(cell)
            self.queues.setdefault(place, []).append(cell)
        return cell


class Update(NamedTuple):
    """What a look has made of each cell that it was of."""

    states: Array  # the chance of empty or occupied, then of as before or just changed
    strays: Array  # the chance that its report had strayed from elsewhere, if it is empty
    wear: Array


class Forecast:
    """Some `wanted` cells at a later time, with all those that their labels' movers may be in.

    `mover` and `without` are as in `update`, and nothing is stored until `keep`. A `tie` is given
    for a look, before which things may also have moved by surprise.
    """

    def __init__(self, world: World, wanted: list[int], time: float, tie: float = 0.0) -> None:
        by_label: dict[str, dict[int, None]] = {}
        for cell in wanted:
            label, _ = world.names[cell]
            if label not in by_label:
                by_label[label] = dict.fromkeys(world.of.get(label, ())[:CROWD])
            by_label[label][cell] = None
        rows = [cell for group in by_label.values() for cell in group]
        index = {cell: i for i, cell in enumerate(rows)}
        self.world, self.time, self.rows = world, time, np.array(rows)
        self.wanted = np.array([index[cell] for cell in wanted])
        self.groups = Groups(np.array([len(group) for group in by_label.values()]))
        self.cells = world.cells.take(self.rows)
        self.mover, self.without = self._predict(time, tie)

    def _predict(self, time: float, tie: float) -> tuple[Array, Array]:
        cells, groups, settings = self.cells, self.groups, self.world.settings
        seconds, before = np.maximum(time - cells.time, 0), cells.mover.sum(1)
        watched = np.zeros(len(seconds))
        watched[self.wanted] = tie > 0
        surprise = settings.surprise * np.minimum(seconds, 1) * (watched + cells.away * (tie > 0))
        remembered = np.exp(np.minimum(cells.looked - time, 0) / YEAR)

        # The mover goes by habit at its own pace, and by surprise to anywhere in view, or away.
        usual = usual_occupancy(cells.counts, time, settings.birth, remembered)
        no_twin = 1 - cells.twin * (1 - before)
        haunts = habit(usual * cells.roams * no_twin, cells.away, groups)
        in_view = watched * cells.roams
        anywhere = (cells.away + in_view / (groups.total(in_view) + LEAST)) / 2
        pace, prior = paces(settings.lifetime, settings.habits)
        by_surprise = surprise[:, None]
        by_habit = (1 - by_surprise) * -np.expm1(-seconds[:, None] / pace)
        landing = groups.total(cells.mover * by_habit) * haunts[:, None]
        landing += groups.total(cells.mover * by_surprise) * anywhere[:, None]
        landing /= groups.total(landing) + TINY**3
        changed = -np.expm1(-seconds / PACES[-1])[:, None]  # even a pace may change
        belief = cells.mover + changed * (before[:, None] * prior - cells.mover)
        mover = predict(belief, by_habit + by_surprise, landing, groups)

        # Twins come and go as is usual for their cell.
        stayed, arrived = mover.sum(2).T
        change = (1 - surprise) * -np.expm1(-seconds / settings.lifetime)
        usual = cells.usual_twin * remembered + settings.birth * (1 - remembered)
        without = predict_twins(
            cells.twin,
            gain=(change * usual + surprise * settings.birth) * (1 - cells.away),
            loss=change * (1 - usual) + surprise,
            rest=np.maximum(1 - before - arrived, LEAST),
            departed=np.maximum(before - stayed, 0),
        )
        return mover * np.exp(-tie * by_habit)[:, None], without

    def occupancy(self) -> Array:
        """The chance of each wanted cell."""
        empty = (1 - self.mover.sum((1, 2))) * self.without[:, EMPTY].sum(1)
        return 1 - empty[self.wanted]

    def twins(self) -> Array:
        return np.minimum(self.without[:, OCCUPIED].sum(1), 1 - LEAST)

    def settle(self) -> Array:
        """Bring `cells` up to date. Returns the chance of each one's states."""
        cells, by_age = self.cells, self.mover.sum(2)
        states = self.without * np.maximum(1 - by_age.sum(1), LEAST)[:, None, None] + TINY
        states[:, OCCUPIED] += by_age
        cells.mover, cells.twin = self.mover.sum(1), self.twins()
        cells.time[:] = self.time
        cells.wear += np.log1p(states[:, :, CHANGED] / states[:, :, AS_BEFORE])
        return states

    def keep(self, likelihood: Array, strayed: Array, missed: Array) -> Update:
        """Take in a look at the wanted cells, as `update` has it, and store the result."""
        cells, looked = self.cells, self.wanted
        self.mover, self.without, strays = update(
            self.mover, self.without, likelihood, strayed, missed, self.groups
        )
        states = self.settle()[looked]
        if self.world.settings.habits:
            cells.count(looked, states[:, OCCUPIED].sum(1))
        cells.looked[looked] = self.time
        self.world.cells.put(self.rows, cells)
        return Update(states, strays[looked], cells.wear[looked])
