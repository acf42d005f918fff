"""The two protocols, on the tuning part of the committed bank."""

import gc
import math
from types import FunctionType, ModuleType

import pandas as pd
import pytest

from rsm import Memory
from rsm.experiments.rooms import patrol, rivals, scores, verify
from rsm.experiments.rooms.bank import Bank
from rsm.experiments.rooms.live import Terms, View
from rsm.experiments.rooms.rivals import Heeding, UsingKinds
from rsm.experiments.rooms.robot import Map, Robot, Staged, spots
from rsm.verification import POLICIES, Answer, Look
from rsm.verification.counting import MeanScore
from rsm.world.box import Box
from rsm.world.rooms.design import DESIGN, EVERY_SPOT, LABELS, Layout, Thing
from rsm.world.rooms.plan import SURFACES

BANK, layouts = Bank(), DESIGN.layouts


class Drawn:
    """A detector that reports the labels that `says` gives, in the middle of the surface."""

    design = DESIGN

    def __init__(self, says):
        self.says, self.terms = says, BANK.terms

    def view(self, layout, state, spot, shake, kind):
        surface = SURFACES[layout.surface]
        camera = surface.camera(surface.spots[spot])
        ((u, v),) = camera.pixels([surface.middle]).tolist()
        labels = self.says(layout.labels(state), spot, kind)
        return View(camera, tuple(Box(x, (u - 9, v - 9, u + 9, v), 0.9) for x in labels))


PERFECT = Drawn(lambda labels, *_: labels)
WEAK = Drawn(lambda labels, spot, kind: labels if kind == "opinion" else [*labels, *LABELS])


def one_look(memory, task):
    seen = [s.place for s in task.frame.detections if s.label == task.target]
    return Answer(seen[0] if seen else None, 0.9)


def places_of(label, house):
    return [name for name, staged in house.items() if label in staged.labels]


def test_each_scenario_is_what_its_name_says(part="tuning"):
    for seed in range(40):
        episode = verify.draw_episode(BANK, part, seed)
        home, target = episode.arrival.surface, episode.target
        before, after = places_of(target, episode.toured.house), places_of(target, episode.house)
        assert before == ([] if episode.scenario == "false sighting" else [home])
        assert len(after) == (episode.scenario in ("stayed", "moved"))
        assert (after == [home]) == (episode.scenario == "stayed")
        assert (target, home) in {(s.label, s.place) for f in episode.tour for s in f.detections}
        assert (episode.toured.house[home].state, episode.house[home].state > 0) == (0, True)
        assert {staged.layout for staged in episode.house.values()} <= set(layouts(part))


def test_the_search_finds_what_a_perfect_detector_shows_and_counts_its_costs():
    stayed, moved, removed = (
        verify.draw_episode(PERFECT, "tuning", seed).run(one_look) for seed in range(3)
    )
    assert stayed["memory_correct"] and moved["memory_correct"] and removed["memory_correct"]
    assert (stayed["reobservations"], stayed["seconds"], removed["reobservations"]) == (0, 0, 5)
    assert removed["seconds"] == pytest.approx(5 + removed["metres"]) and removed["metres"] > 15
    assert removed["probability"] == pytest.approx(0.9**6)


def test_no_policy_can_reach_the_truth():
    def reachable(*roots):
        found, queue = {}, list(roots)
        while queue:
            if id(thing := queue.pop()) not in found and not isinstance(thing, type | ModuleType):
                found[id(thing)] = thing
                is_function = isinstance(thing, FunctionType)
                queue += [thing.__closure__] if is_function else gc.get_referents(thing)
        return {type(thing) for thing in found.values()}

    def spy(memory, task):
        frame = yield Look(new_viewpoint=True)
        kinds.update(reachable(memory, task, frame))
        return Answer(None, 1)

    kinds, secrets = set(), {Bank, Robot, Staged, Layout, Thing, verify.Episode}
    (episode := verify.draw_episode(BANK, "tuning", 1)).run(spy)
    assert Map in kinds and not kinds & secrets
    assert secrets <= reachable(episode)


def test_every_method_meets_the_same_frames_and_a_step_aside_is_as_long_as_asked():
    def frames_of(episode):
        def collect(memory, task):
            frames.append(task.frame)
            for look in (Look(), Look(wait=5), Look(new_viewpoint=True, apart=1)):
                frames.append((yield look))
            assert (yield Look(places=("desk", "counter"))) is None
            return Answer(task.frame.places[0], 1)

        frames = []
        episode.run(collect)
        return frames

    first, again, waited, aside = frames_of(episode := verify.draw_episode(BANK, "tuning", 0))
    episode.run(POLICIES["adaptive"])
    assert frames_of(episode) == [first, again, waited, aside]
    assert frames_of(verify.draw_episode(BANK, "tuning", 0)) == [first, again, waited, aside]
    assert first.position == again.position and first.detections != again.detections
    assert (again.time - first.time, waited.time - again.time) == (1, 6)
    assert aside.time - waited.time - 1 >= math.dist(aside.position, first.position) - 0.01 >= 0.98


def test_the_published_verifier_can_notice_an_absence():
    assert verify.draw_episode(PERFECT, "tuning", 2).run(POLICIES["verify"])["memory_correct"]


def test_a_patrol_asks_about_all_that_is_true_or_was_reported_while_things_move():
    rounds = patrol.draw_patrol(PERFECT, "tuning", 0)
    latest, lagging = (
        pd.DataFrame(patrol.answers(rounds, Memory(MeanScore(window)))) for window in (4, 99)
    )
    assert latest.right.all() and not latest.true.all() and not lagging.right.all()
    blind = patrol.draw_patrol(Drawn(lambda *_: []), "tuning", 0)
    unseen = pd.DataFrame(patrol.answers(blind, Memory(MeanScore())))
    assert len(unseen) == latest.true.sum() and not unseen.right.any()


def test_each_kind_is_priced_and_an_opinion_needs_a_picture():
    def curious(memory, task):
        assert task.cameras == {kind: terms.price for kind, terms in BANK.terms.items()}
        assert (yield Look(camera="opinion")).camera == "opinion"
        assert (yield Look(camera="opinion")) is None
        assert (yield Look(new_viewpoint=True, camera="opinion")) is None
        assert (yield Look(new_viewpoint=True, camera="closer")).camera == "closer"
        assert (yield Look(camera="opinion")) is None
        return Answer(task.frame.places[0], 1)

    episode = verify.draw_episode(BANK, "tuning", 0)
    run = episode.run(curious)
    assert run["reobservations"] == 2
    assert run["computing"] == pytest.approx(
        BANK.terms["opinion"].price + BANK.terms["closer"].price
    )
    plain = episode.run(rivals.adaptive_ordinary)
    assert plain["computing"] == plain["reobservations"]


@pytest.mark.parametrize(
    ("kinds", "confirm", "score", "looks"),
    [
        (("opinion",), 0, 0, 3),
        (("closer",), 0, 0.9, 2),
        (("ordinary", "opinion"), 0, 0.45, 3),
        (("opinion",), 0.5, 0, 3),
        (("opinion",), 0.95, 0.9, 1),
    ],
)
def test_a_rival_is_given_the_mean_of_its_kinds_at_each_stop(kinds, confirm, score, looks):
    def two_stops(memory, task):
        for frame in task.frame, (yield Look(new_viewpoint=True)):
            assert sum(x.score for x in frame.detections if x.label == task.target) == score
        return Answer(task.frame.places[0], 1)

    ghost = verify.draw_episode(WEAK, "tuning", 3)  # which only the opinion does not report
    assert ghost.run(UsingKinds(two_stops, kinds, confirm))["reobservations"] == looks


def test_on_patrol_a_memory_can_heed_some_kinds_and_is_asked_the_same():
    rounds = patrol.draw_patrol(WEAK, "tuning", 0)
    wise, fooled = (
        pd.DataFrame(patrol.answers(rounds, Heeding(MeanScore(2), [kind])))
        for kind in ("opinion", "ordinary")
    )
    assert wise.right.all() and (fooled.right == wise.true).all() and not wise.true.all()


def test_better_is_told_from_different():
    def says(labels, spot, kind):
        blind = {"ordinary": (0,), "closer": (3,), "opinion": (), "owl": (0, 3, 5)}[kind]
        return ["cat"] if spot in blind else labels

    for _, rows in scores.repeats(Drawn(says), "tuning").set_index("kind").groupby("error"):
        kinds = ["again", "closer", "opinion", "owl"]
        assert list(rows.mended[kinds]) == [0, 1, 1, 0] and rows.mended["aside"] == 1
        assert list(rows.independent[kinds]) == pytest.approx([5 / 6, 5 / 6, 1, 0.5])
        assert rows.price["aside"] > rows.price["again"] == pytest.approx(1.2)


def test_intervals_are_over_layouts():
    rows = [
        (policy, seed, seed % 4, policy == "slow" or seed % 4 < 2, 1.0, 1, looks, 0.0, 0.0)
        for policy, looks in (("slow", 50), ("quick", 0))
        for seed in range(400)
    ]
    columns = (
        "policy seed layout memory_correct probability reobservations computing seconds metres"
    )
    runs = pd.DataFrame(rows, columns=columns.split())
    quick = scores.of_searches(runs, "slow").set_index("policy").loc["quick"]
    assert (quick.memory_correct, quick.lead, quick.cost, quick.saving) == (0.5, 0.5, 100, 50)
    assert quick.memory_correct_high - quick.memory_correct_low >= 0.5


def test_tuning_reads_the_tuning_part_alone():
    class Guarded:
        design, terms = DESIGN, {"ordinary": Terms(), "closer": Terms(4)}

        def view(self, layout, *key):
            assert layout in layouts("tuning")
            return BANK.view(layout, *key)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rivals, "VERIFY", {"fitted": rivals.VERIFY["fitted"]})
        patch.setattr(rivals, "PATROL", {"recent_window": rivals.PATROL["recent_window"]})
        tuned = rivals.tune_rivals(source := Guarded(), episodes=4, patrols=1)
    (make,) = rivals.memories(source, tuned).values()
    rows = patrol.answers(patrol.draw_patrol(source, "tuning", rivals.FIRST_TUNING_SEED), make())
    assert pd.DataFrame(rows).right.mean() == pytest.approx(1 - tuned.loss[0])
    assert make().time is None and "fitted" in rivals.policies(source, tuned)


@pytest.mark.parametrize("name", [name for name in rivals.VERIFY if name != "fitted"])
def test_a_rival_ignores_reports_under_its_least_score(name):
    episode = verify.draw_episode(PERFECT, "tuning", 0)  # the object stayed, and scores 0.9
    rival = rivals.VERIFY[name]
    heeding, deaf = (rivals.build(PERFECT, rival, {"least_score": x}) for x in (0.9, 0.95))
    assert episode.run(heeding)["memory_correct"] and episode.run(deaf)["answer"] is None


def test_every_rival_can_be_built_from_where_its_tuning_starts():
    for rival in (*rivals.VERIFY.values(), *rivals.PATROL.values()):
        starts, _ = rivals._starts(BANK, rival)
        built = rivals.build(BANK, rival, vars(starts[0]) | {"kinds": "ordinary"})
        assert isinstance(built, UsingKinds if rival in rivals.VERIFY.values() else Heeding)


def test_spots_are_a_step_apart_and_across_the_table():
    first, *others = (spot.position for spot in spots(EVERY_SPOT, "dining table")[2:])
    assert min(metres := [math.dist(first, other) for other in others]) < 0.26 and max(metres) > 3
