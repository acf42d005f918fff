"""What a look is worth: the first layer of the model. `book/method.md` explains it.

Each cell has a hidden *class*: the rate at which it is reported, and a kind of lasting error. Each
camera has a *regime*: a prior over classes for an empty cell, and one for an occupied cell.
The equations come first, and then `ErrorModel`, which applies them for one camera.
"""

from functools import cache
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct, field

from rsm.frame import Position
from rsm.memory.settings import ODD, Settings
from rsm.memory.table import NEVER, TINY, Array, Table, column, unit
from rsm.memory.world import AS_BEFORE, CHANGED, EMPTY, OCCUPIED, Update

# All were chosen on the design data.
RATES = np.array([1e-5, 0.02, 0.08, 0.2, 0.4, 0.65, 0.87, 0.97, 0.995])
# The seconds and the metres over which an error is forgotten, and the share of cameras that err so.
KINDS = {(0.5, 0.5): 0.55, (20.0, np.inf): 0.35, (30.0, 0.5): 0.1}
# The share of empty cells that hold a ghost, how closely real things then keep to their rate, and
# the share of cameras that are so.
GHOSTS = {(0.0005, 15): 0.37, (0.1, 4): 0.605, (0.5, 2): 0.025}
USUAL = np.array([0.5, 0.7, 0.9, 1.0])  # the usual rate of a camera's real things
JUNK = 0.31  # a score up to this is held against a thing every time
BLIND = 0.003  # the share of real things that a camera cannot see at all
MOOD = np.array([1e6, 7200])  # seconds in which its share of ghosts is forgotten, and all else
DRIFT = (1 / 21_600, 0.005)  # the chance that a cell's class changes: in a second, a watched second
# Its factor if empty and if occupied: where nothing has been reported, once was, and just was.
FLEETING = np.array([(0.1, 0.1), (0.1, 1), (1.3, 1)])
FURNITURE = 0.15  # the chance that furniture is as hard to see as other things
ECHOES = np.array([0.01, 0.1, 0.4, 0.8, 0.99])  # how often a camera may repeat another's outcome


def repeat_chance(seconds: Array, metres: Array, burst: Array, reach: Array) -> Array:
    """ρ = exp(−t/τ − m/ℓ): the chance that a look only repeats the last, t s and m metres ago."""
    return np.exp(-seconds / burst - metres / reach)


def chance_of_outcome(repeat: Array, same: Array, afresh: Array) -> Array:
    """P(z) = ρ [z is the last outcome] + (1 − ρ) P(z drawn afresh)."""
    return repeat * same + (1 - repeat) * afresh


def score_factor(score: Array, rate: Array, even: Array, weight: float) -> Array:
    """g = (s/s₀)^(w min(2r, 1)) for a report with the score s, and 1 for a miss.

    That is no density over scores. It says only that what is reported often also scores high.
    """
    return np.where(score > 0, score / even, 1) ** (weight * np.minimum(2 * rate, 1))


def adapted(even: Array, score: Array, novelty: Array, settings: Settings) -> Array:
    """s₀ after one more report in a row: it follows a cell's own scores down, though not to junk.

    So a thing that always scores low pays for that once, and not at every look.
    """
    usual = np.where(score > JUNK, np.minimum(score, settings.even_score), even)
    return even * (usual / even) ** (novelty / 3)


def steadiness(before: Array, after: Array, burst: Array) -> Array:
    """b = (T/T′)² for the kinds with long bursts, as a steady watch grows from T to T′ seconds.

    That is no likelihood. It is a prior that gives a camera the benefit of the doubt.
    """
    return np.where(burst > burst.min(), (before / after) ** 2, 1)


def testimony(occupancy: Array, fit: Array, prior: Array) -> Array:
    """Σ P(x) Σ π(k | x, R) e(k | x): how well each regime R explains each cell's looks."""
    joint = (occupancy[:, :, None] * fit).reshape(len(fit), -1)
    return joint @ prior.reshape(len(prior), -1).T + TINY


def believed(votes: Array, weight: Array | float = 1.0) -> Array:
    """p(R) ∝ p₀(R) exp(Σ log testimony), for each row of `votes`."""
    return unit(np.ravel(weight) * np.exp(votes - votes.max(-1, keepdims=True)))


def faded(votes: Array, seconds: float | Array, settings: Settings) -> Array:
    """Votes some seconds later. Each part fades in its own MOOD."""
    return votes * np.exp(np.divide.outer(seconds, MOOD) * -float(settings.drift))[..., None]


class Classes(NamedTuple):
    rate: Array  # of each class, as are the seconds and the metres for which its errors last
    seconds: Array
    metres: Array
    prior: Array  # by regime, then empty or occupied, then class
    weight: Array  # the prior of each regime, in a row for each share of ghosts


@cache
def classes_of(settings: Settings) -> Classes:
    """Every class and regime that the settings allow."""
    kinds = KINDS if settings.bursts else {(TINY, np.inf): 1.0}
    ghosts = GHOSTS if settings.ghosts else dict([min(GHOSTS.items())])
    rates, (share, alike) = RATES, np.array([*ghosts]).T

    clear = rates == rates.min()
    ghostly = unit(~clear * (1 - rates) ** 1.5 / np.sqrt(rates))
    empty = np.outer(share, ghostly) + np.outer(1 - share, clear)
    near_usual = rates ** USUAL[:, None] * (1 - rates) ** (1 - USUAL[:, None])
    occupied = unit(near_usual ** alike[:, None, None])
    occupied = (1 - ODD) * occupied + ODD * unit(near_usual[0] ** 3)
    occupied = (1 - BLIND) * occupied + BLIND * clear
    if noise := settings.noise:
        kinds, ghosts = {(noise.burst + TINY, np.inf): 1.0}, {(0, 0): 1.0}
        least = RATES.min()
        rates = np.array([least, np.clip(1 - noise.miss_rate, least, 1 - least)])
        empty, occupied = np.array([[1.0, 0.0]]), np.array([[[0.0, 1.0]]])

    by_rate = np.stack(np.broadcast_arrays(empty[:, None], occupied), axis=2)
    by_kind = (1 - ODD**2) * np.eye(len(kinds)) + ODD**2 / len(kinds)
    prior = np.einsum("guxr,ck->gucxkr", by_rate, by_kind) + TINY
    seconds, metres = np.repeat([*kinds], len(rates), axis=0).T
    return Classes(
        rate=np.tile(rates, len(kinds)),
        seconds=seconds,
        metres=metres if settings.viewpoints else metres + np.inf,
        prior=prior.reshape(-1, 2, len(seconds)),
        weight=np.outer([*ghosts.values()], np.tile([*kinds.values()], occupied.shape[1])),
    )


class Sights(Table):
    """A row for each cell that a camera has looked at."""

    fit: Array  # the likelihood of its looks so far under each class, if empty and if occupied
    vote: Array  # the log of its latest testimony for each regime, in a part for each MOOD
    wear: Array = column([0, 0])  # the cell's at the last look; that look's time, spot and outcome
    time: Array = column(NEVER)
    spot: Array = column([0, 0])
    hit: Array = column(0)
    ever: Array = column(0)  # 1 once it has been reported
    even: Array = column(0)  # the score that now speaks neither for it nor against it
    watch: Array = column(1)  # 1 s, plus all the time for which a steady camera kept reporting it


class Glance(NamedTuple):
    """A look at some cells. A score of 0 is a miss. `time` and `spot` may differ by cell."""

    cells: list[int]
    blanks: list[int]  # for each, the cell that stood for it until it was first reported
    scores: Array
    wear: Array
    time: float | Array
    spot: Position | Array


class Weighed(NamedTuple):
    """A look's `likelihood`, and what `ErrorModel.learn` needs of the weighing."""

    likelihood: Array  # by cell, then empty or occupied, then as before or just changed
    fit: Array  # the same by class, over `likelihood`
    sights: Sights  # with the look noted; `fit` and `vote` are what is left of them before it
    echo: "Echo | None"


class ErrorModel(Struct):
    """How one camera errs, as far as its looks up to a `time` have shown."""

    sights: Sights
    votes: Array  # the sum of its cells' votes
    even: float  # the `even` of the things that it last saw, with which a new cell starts
    rows: dict[int, int] = {}  # of `sights`, by cell
    echo_votes: Array = field(default_factory=lambda: np.zeros((2, len(ECHOES))))
    tally: Array = field(default_factory=lambda: np.zeros(2))  # recent misses of things, and looks
    time: float = NEVER
    spot: Position = (0.0, 0.0)

    @classmethod
    def new(cls, settings: Settings, like: "ErrorModel | None") -> Self:
        """What fools one camera may fool the next, so it expects the ghosts of one `like` it."""
        regimes, *shape = classes_of(settings).prior.shape
        votes = np.zeros((len(MOOD), regimes))
        sights = Sights(fit=np.ones((1, *shape)), vote=np.array([votes]))
        if like:
            votes[0] = np.maximum(like.votes[0] - like.votes[0].max(), np.log(ODD**2))
        return cls(sights, votes, settings.even_score)

    def weigh(self, glance: Glance, settings: Settings, other: "ErrorModel | None") -> Weighed:
        """The likelihood of a look. `other` is a camera that may have seen the same picture."""
        classes, sights = classes_of(settings), self._recall(glance)
        hit = np.sign(glance.scores)  # 1 for a report, and 0 for a miss
        seconds = np.maximum(glance.time - sights.time, 1e-3)[:, None]
        metres = np.hypot(*(sights.spot - glance.spot).T)[:, None]
        watched = np.minimum(seconds, 1)

        # A class lasts until what is in the cell is new, or it drifts.
        drift = settings.drift * (DRIFT[0] * seconds + DRIFT[1] * watched)
        drift = drift * FLEETING[(sights.ever + sights.hit).astype(int)]
        kept = np.exp(sights.wear - glance.wear - drift)
        own = np.where(sights.hit, kept[:, OCCUPIED], kept[:, EMPTY])
        sights.vote = own[:, None, None] * faded(sights.vote, seconds[:, 0], settings)

        # Each cell is judged by the votes of all the others.
        others = (self._votes_at(glance.time, settings) - sights.vote).sum(1)
        regime = believed(others * settings.learning, classes.weight)
        prior = regime @ classes.prior.reshape(len(classes.prior), -1)
        prior = prior.reshape(sights.fit.shape)

        # A look repeats the last, or is drawn afresh at the class's rate.
        repeat = repeat_chance(seconds, metres, classes.seconds, classes.metres)
        afresh = np.where(hit[:, None], classes.rate, 1 - classes.rate)
        outcome = chance_of_outcome(repeat, (sights.hit == hit)[:, None], afresh)

        # Scores count as often as the quickest errors change. A steady watch speaks for those.
        weight = settings.score_weight * settings.scores
        score = score_factor(glance.scores[:, None], classes.rate, sights.even[:, None], weight)
        novelty, seen_again = 1 - repeat[:, :1], hit * sights.hit
        is_steady = (metres < 0.1) | (seconds < 1)
        watch = sights.watch + seen_again * (watched * is_steady)[:, 0]
        steady = steadiness(sights.watch[:, None], watch[:, None], classes.seconds)
        outcome = outcome * steady * score**novelty
        afresh = afresh * score

        # Only the share of a class that is kept can repeat an outcome.
        held, drifted = kept[:, :, None] * sights.fit, 1 - kept[:, :, None]
        fit = np.empty((len(hit), 2, 2, len(classes.rate)))
        fit[:, :, AS_BEFORE] = held * outcome[:, None] + drifted * afresh[:, None]
        fit[:, :, CHANGED] = afresh[:, None]
        sights.fit = held + drifted
        echo = Echo(self.echo_votes, other._recall(glance), glance) if other else None
        if echo:
            fit[:, :, AS_BEFORE] = echo.mix(fit[:, :, AS_BEFORE], sights.fit, prior)

        sights.even = adapted(sights.even, glance.scores, novelty[:, 0] * seen_again, settings)
        sights.hit, sights.ever, sights.watch = hit, np.maximum(sights.ever, hit), watch
        likelihood = np.einsum("nxjk,nxk->nxj", fit, prior)
        return Weighed(likelihood, fit / likelihood[..., None], sights, echo)

    def learn(
        self, glance: Glance, weighed: Weighed, update: Update, voices: Array, settings: Settings
    ) -> None:
        """Take in a look, given what the second layer has made of it.

        `voices` is 0 for a thing, −1 for furniture, and for a blank cell the labels it stands for.
        """
        classes, sights = classes_of(settings), weighed.sights
        occupancy = update.states.sum(2)

        # A report that has strayed from elsewhere teaches nothing of the empty cell it named.
        if_empty = weighed.fit[:, EMPTY]
        if_empty += update.strays[:, None, None] * (sights.fit[:, EMPTY, None] - if_empty)
        sights.fit = np.einsum("nxj,nxjk->nxk", update.states / occupancy[..., None], weighed.fit)

        # Each cell takes back its vote for a regime, and votes anew.
        support = testimony(occupancy, sights.fit, classes.prior)
        if (furniture := voices < 0).any():
            easy = sights.fit[furniture, OCCUPIED, classes.rate.argmax(), None]
            support[furniture] = FURNITURE * support[furniture] + (1 - FURNITURE) * easy
        by_ghosts = support.reshape(-1, *classes.weight.shape) @ unit(classes.weight[0])
        on_ghosts = np.log(by_ghosts).repeat(classes.weight.shape[1], axis=1)
        vote = np.empty_like(sights.vote)
        vote[:, 0] = on_ghosts * np.maximum(voices, 1)[:, None]
        vote[:, 1] = (np.log(support) - on_ghosts) * (voices <= 0)[:, None]
        self.votes = self._votes_at(glance.time, settings) + (vote - sights.vote).sum(0)

        there = occupancy[:, OCCUPIED] * (voices <= 0)
        self.tally = 0.998 * self.tally + (there @ (1 - sights.hit), there.sum())
        if (seen := there * sights.hit).sum() > 0.5:
            self.even = float(seen @ sights.even / seen.sum())
        if weighed.echo:
            weighed.echo.learn(update.states)

        for cell in glance.cells:
            if cell not in self.rows:
                self.rows[cell] = len(self.rows) + 1
                self.sights.add(self.rows[cell], like=0)
        self.time, self.spot = float(glance.time), (glance.spot[0], glance.spot[1])
        sights.vote, sights.wear = vote, update.wear
        sights.time[:], sights.spot[:] = self.time, self.spot
        self.sights.put(np.array([self.rows[cell] for cell in glance.cells]), sights)

    def summary(self, settings: Settings) -> dict[str, float]:
        """What has been learned, as `Memory.sensor` describes it."""
        classes, (misses, count) = classes_of(settings), self.tally
        regime = believed(self.votes.sum(0) * settings.learning, classes.weight)
        empty, occupied = np.einsum("r,rxk->xk", regime, classes.prior)
        return {
            "miss_rate": float((misses + 1 - occupied @ classes.rate) / (count + 1)),
            "burst": float(np.exp(occupied @ np.log(classes.seconds))),
            "false_rate": float(empty @ classes.rate),
            "ghost_share": float(empty @ (classes.rate > classes.rate.min())),
        }

    def _votes_at(self, time: float | Array, settings: Settings) -> Array:
        return faded(self.votes, time - self.time, settings) if self.rows else self.votes

    def _recall(self, glance: Glance) -> Sights:
        """A cell that is new to this camera has its blank cell's misses, but not its vote."""
        pairs = zip(glance.cells, glance.blanks, strict=True)
        rows = [self.rows.get(cell) or self.rows.get(blank, 0) for cell, blank in pairs]
        sights = self.sights.take(np.array(rows))
        sights.vote[[cell not in self.rows for cell in glance.cells]] = 0
        sights.even = np.where(sights.ever, sights.even, self.even)
        sights.wear = np.minimum(sights.wear, glance.wear)  # in a crowd, the blank's may be ahead
        return sights


class Echo:
    """A look may be of the picture that another camera has just seen, and repeat `theirs`."""

    def __init__(self, votes: Array, theirs: Sights, glance: Glance) -> None:
        self.votes = votes  # for each of ECHOES: after their miss, and after their report
        self.outcome = theirs.hit.astype(int)
        self.agrees = theirs.hit == (glance.scores > 0)
        self.mean = (believed(votes) @ ECHOES)[self.outcome, None]
        longest, _ = max(KINDS)
        here = (theirs.spot == glance.spot).all(1) * np.exp(theirs.wear - glance.wear).max(1)
        self.closeness = (here * np.exp((theirs.time - glance.time) / longest))[:, None]

    def mix(self, alone: Array, before: Array, prior: Array) -> Array:
        """The fit after the look: as `before` if it is an echo, and else as if it stood `alone`."""
        again = (self.closeness * self.mean)[:, None]
        same = self.agrees[:, None, None] * before
        fit = chance_of_outcome(again, same, alone)
        self.share = (again * same * prior).sum(2) / (fit * prior).sum(2)
        return fit

    def learn(self, states: Array) -> None:
        """Each of ECHOES is weighed by the look's chance under it, over that under their mean."""
        repeated = (self.share * states[:, :, AS_BEFORE]).sum(1)[:, None]
        alone = (1 - self.closeness * ECHOES) / (1 - self.closeness * self.mean)
        ratio = repeated * ECHOES / self.mean + (1 - repeated) * alone
        np.add.at(self.votes, self.outcome, np.log(ratio))
