"""Which reading is of which object, from labels, places and positions alone."""

import math
from itertools import chain, islice

from rsm.frame import Detection, Frame
from rsm.memory.filter import Sighting, View
from rsm.memory.habits import Pace
from rsm.memory.looks import misses_since
from rsm.memory.track import Home, Track, Update

Tracks = dict[str, list[Track]]  # of one label, by the place of their latest stay

CONFIRMED = 2.5  # independent readings after which a second object is no longer a guess
DISPROVED = 0.1  # a guess this unlikely to be where it was read is dropped
MOST_MOVERS = 8  # objects that are tried for a reading at a place that has none to match
PRIOR_PLACES = 20  # a label is as common as the others until it has had this many places to be at
OVERLOOKED = 0.02  # however often a place was looked at, a stranger may have arrived since
TWIN_RETURNS, TWIN_ODDS = 3, math.log(1000)  # what it takes to decide that one object is two


def associate(
    tracks: Tracks, readings: list[Detection], frame: Frame, view: View, home: Home
) -> None:
    """Give each reading of one label to an object, or to a new one. No object gets two."""
    if len(tracks) == len(readings) == 1 and len(only := tracks.get(readings[0].place, [])) == 1:
        _commit(tracks, home.weigh(only[0], readings[0], frame, view), frame, view, home)
        return

    by_place: dict[str, list[Detection]] = {}
    for reading in readings:
        by_place.setdefault(reading.place, []).append(reading)
    for place in frame.places:
        for track in [t for t in tracks.get(place, ()) if is_disproved(t, tracks, home)]:
            _remove(tracks, track, place)
            home.objects -= 1
    updates, spare = [], []
    for place, here in by_place.items():
        pairs = _match(tracks.get(place, []), here)
        updates += [home.weigh(track, here[i], frame, view) for i, track in pairs.items()]
        spare += [reading for i, reading in enumerate(here) if i not in pairs]

    taken, born = {id(update.track) for update in updates}, []
    for reading in sorted(spare, key=lambda reading: -reading.score):
        if update := _mover(tracks, taken, reading, frame, view, home):
            updates.append(update)
            taken.add(id(update.track))
        else:
            born.append(reading)
    for update in updates:
        _commit(tracks, update, frame, view, home)
    for reading in born:
        home.labels += not tracks
        tracks.setdefault(reading.place, []).append(home.start(reading, frame))


def is_disproved(track: Track, tracks: Tracks, home: Home) -> bool:
    """Whether an extra object was only a stray reading: barely seen, and since missed."""
    if track.support >= CONFIRMED:
        return False
    others = islice(chain.from_iterable(tracks.values()), MOST_MOVERS)
    if all(other.support < track.support + 1 for other in others):
        return False
    return home.replay(track)[0].distribution()[track.home] < DISPROVED


def _match(tracks: list[Track], readings: list[Detection]) -> dict[int, Track]:
    """Pair the readings at one place with its objects: the nearest, else the best supported."""
    ours, theirs = [t.last.position for t in tracks], [r.position for r in readings]
    if len(ours) * len(theirs) > 1 and None not in ours and None not in theirs:
        from scipy.optimize import linear_sum_assignment
        from scipy.spatial.distance import cdist

        rows, columns = linear_sum_assignment(cdist(theirs, ours).clip(max=1e100))
        return {int(row): tracks[column] for row, column in zip(rows, columns, strict=True)}
    strongest = sorted(range(len(readings)), key=lambda i: -readings[i].score)
    return dict(zip(strongest, sorted(tracks, key=lambda t: -t.support), strict=False))


def _mover(
    tracks: Tracks, taken: set[int], reading: Detection, frame: Frame, view: View, home: Home
) -> Update | None:
    """The unmatched object that best explains a reading, unless a new one does better."""
    near = (track for place in frame.places for track in tracks.get(place, ()))
    far = (t for place in reversed(tracks) if place not in view for t in tracks[place])
    free = list(islice((t for t in chain(near, far) if id(t) not in taken), MOST_MOVERS))
    if not free:
        return None
    free = [track for track in free if track.support >= CONFIRMED] or free
    best = max((home.weigh(track, reading, frame, view) for track in free), key=Update.real)
    unreported = home.sensor.miss_rate
    new = _strangers(tracks, reading.place, home) * (1 - unreported)
    if best.track.home in view:
        new *= 1 - best.at_home * (1 - unreported)
    return None if new > best.real() else best


def _strangers(tracks: Tracks, place: str, home: Home) -> float:
    """How many objects of a label are expected at a place without ever having been reported.

    That is none until the home has shown two of a kind.
    """
    if home.objects == home.labels:
        return 0.0
    places = len(home.looks)
    usual = (home.objects - home.labels) / home.labels / (places + 1)
    alike = (len(tracks) - 1 + usual * PRIOR_PLACES) / (places + PRIOR_PLACES)
    run, overlooked = home.sensor.fresh, 1.0
    for span in home.looks.get(place, ()):
        chance, run = run.miss(span.gap, span.count, span.still)
        if (overlooked := overlooked * chance) < OVERLOOKED:
            return alike * OVERLOOKED
    return alike * overlooked


def _commit(tracks: Tracks, update: Update, frame: Frame, view: View, home: Home) -> None:
    track, place = update.track, update.reading.place
    if place != track.last.place and _is_twin(update, view, home):
        last, track.pace, track.earlier = track.last, Pace(), None
        if track.home == place:  # the old object has stayed here, so the twin is the other one
            other = Detection(update.reading.label, last.place, last.score, last.position)
            twin = home.start(other, Frame(last.time, viewpoint=last.viewpoint))
            home.apply(update, frame, view)
        else:
            twin = home.start(update.reading, frame)
        twin.support = CONFIRMED
        tracks.setdefault(twin.home, []).append(twin)
        return
    before = track.home
    home.apply(update, frame, view)
    if track.home != before:
        _remove(tracks, track, before)
        tracks.setdefault(track.home, []).append(track)


def _is_twin(update: Update, view: View, home: Home) -> bool:
    """Weigh "two objects that stay put" against "one that keeps going back and forth".

    Two that are never in view together look like one that moves, except that neither place is
    ever found empty.
    """
    track, place = update.track, update.reading.place
    earlier, last = track.earlier, track.last
    track.earlier = last
    if earlier is None or earlier.place != place or last.place in view:
        track.returns, track.twin_odds = 0, 0.0
        return False
    both = _chance_of_misses(earlier, home) * _chance_of_misses(last, home)
    both *= 1 - home.sensor.miss_rate
    track.twin_odds += math.log(both + 1e-100) - math.log(update.state.evidence + 1e-100)
    track.returns = track.returns + 1 if track.twin_odds > 0 else 0
    track.twin_odds = max(0.0, track.twin_odds)
    return track.returns >= TWIN_RETURNS and track.twin_odds >= TWIN_ODDS


def _chance_of_misses(seen: Sighting, home: Home) -> float:
    """The chance that an object which stayed put went unreported in every look since."""
    run, total = home.sensor.seen, 1.0
    for miss in misses_since(home.looks.get(seen.place, []), seen.place, seen.time, seen.viewpoint):
        chance, run = run.miss(miss.gap, miss.count, miss.stuck)
        total *= chance
    return total


def _remove(tracks: Tracks, track: Track, place: str) -> None:
    tracks[place] = [other for other in tracks[place] if other is not track]
    if not tracks[place]:
        del tracks[place]
