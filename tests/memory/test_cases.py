"""Situations that detectors really produce, and what the memory must believe after each."""

import pickle
import tracemalloc

import numpy as np
import pytest

from rsm import Detection, Frame, InputError, Memory
from rsm.memory import KnownNoise

MINUTE, HOUR, DAY, YEAR = 60, 3600, 86_400, 365 * 86_400
ROOM = ["table", "shelf", "counter"]
DOUBTED = 0.5


@pytest.fixture
def tracked(rsm_cli, root, tmp_path):
    """The memory that `rsm track` makes of a log in tests/cases."""

    def track(log, places=None):
        cases, path = root / "tests" / "cases", tmp_path / "memory.json"
        options = ["--places", cases / places, "--all-in-view"] if places else []
        assert rsm_cli("track", cases / log, "--memory", path, *options).status == 0
        return Memory.load(path)

    return track


def shown(frames):
    memory = Memory()
    for frame in frames:
        memory.observe(frame)
    return memory


def believed(memory, *labels):
    """The label and place of each object that the memory has at a place."""
    beliefs = [b for label in labels or memory.labels() for b in memory.instances(label)]
    return sorted((b.label, b.place) for b in beliefs if b.place)


def box(rng, x=100, y=350, size=40):
    x, y = rng.normal((x, y), 1.5)
    return x, y, x + size, y + size


def mug(rng, place="table"):
    return Detection("mug", place, rng.uniform(0.7, 0.95))


# Things that were never there


def test_one_weak_box_is_not_believed(tracked):
    memory = tracked("ghost.csv", "room.json")
    assert believed(memory) == [("mug", "table")]
    assert memory.where("dog").real < 0.1 and memory.where("mug").real > 0.99


@pytest.mark.parametrize("score", [0.01, 0.05, 0.15])
def test_a_weak_box_in_the_very_first_frame_is_not_believed(score):
    memory = shown([Frame(0, ROOM, [Detection("dog", "shelf", score)])])
    assert memory.where("dog").place is None


@pytest.mark.parametrize("score", [0.8, 0.95])
def test_one_strong_box_is_believed(score):
    memory = shown([Frame(0, ROOM, [Detection("dog", "shelf", score)])])
    assert memory.where("dog").place == "shelf"


def test_a_cup_among_junk_is_one_cup(tracked):
    assert believed(tracked("low_scores.csv", "room.json")) == [("cup", "table")]


@pytest.mark.parametrize("gap", [1 / 30, 10 * MINUTE])
def test_junk_that_repeats_at_one_place_is_not_believed(gap):
    rng = np.random.default_rng(0)
    memory = shown(
        Frame(k * gap, ROOM, [mug(rng), Detection("vase", "shelf", rng.uniform(0.005, 0.05))])
        for k in range(200)
    )
    assert believed(memory) == [("mug", "table")]


def test_a_score_of_zero_is_no_sighting(tracked):
    memory = tracked("score_zero.csv")
    assert believed(memory) == []
    assert memory.where("cat").distribution.get("shelf", 0) < 0.01


def test_a_score_of_zero_changes_no_belief():
    def belief(extra):
        seen = [Frame(k, ROOM, [Detection("mug", "table", 0.9)]) for k in range(10)]
        return shown(seen + [Frame(k, ROOM, extra) for k in range(10, 14)]).where("mug")

    zeros = [Detection("mug", "table", 0), Detection("mug", "shelf", 0)]
    assert belief(zeros).distribution == pytest.approx(belief([]).distribution)


@pytest.mark.parametrize(("seed", "gap"), [(0, 1), (1, 1 / 30), (2, 10 * MINUTE)])
def test_a_weak_steady_twin_never_outranks_the_mug(seed, gap):
    rng, memory, answers = np.random.default_rng(seed), Memory(), set()
    for k in range(250):
        both = [Detection("mug", "shelf", rng.uniform(0.1, 0.3)), mug(rng)]
        memory.observe(Frame(k * gap, ROOM, [seen for seen in both if rng.random() < 0.9]))
        if k >= 5:
            answers.add(memory.where("mug").place)
    assert answers == {"table"}


@pytest.mark.parametrize("stay", [1, 10])
@pytest.mark.parametrize("told", ["viewpoint", "position"])
@pytest.mark.parametrize("company", [False, True])
def test_a_cat_from_one_viewpoint_in_four_is_doubted(told, stay, company):
    """It is doubted even while the camera is at the viewpoint that shows it."""
    rng, memory, chances = np.random.default_rng(0), Memory(), []
    corners = [(0, 0), (2, 0), (2, 2), (0, 2)]
    for k in range(200):
        corner = k // stay % 4
        seen = [Detection("cat", "shelf", 0.55)] * (corner == 0) + [mug(rng)] * company
        where = {"viewpoint": f"corner {corner}", "position": corners[corner]}
        memory.observe(Frame(k, ROOM, seen, **{told: where[told]}))
        chances.append(memory.where("cat").distribution.get("shelf", 0))
    assert max(chances[120:]) < DOUBTED


# One thing, reported as two


def test_duplicate_boxes_are_one_mug(tracked):
    memory = tracked("duplicate_boxes.csv", "room.json")
    assert believed(memory) == [("mug", "table")]
    assert memory.sensor()["miss_rate"] < 0.1


@pytest.mark.parametrize("extra", ["on the mug", "beside it", "without a box"])
def test_one_extra_box_in_600_frames_leaves_one_mug(extra):
    rng = np.random.default_rng(0)

    def seen(score, x):
        return Detection("mug", "table", score, box=None if "without" in extra else box(rng, x))

    second = [seen(0.6, 200 if "beside" in extra else 100)]
    memory = shown(
        Frame(k, ROOM, [seen(rng.uniform(0.7, 0.95), 100), *second * (k == 100)])
        for k in range(600)
    )
    assert believed(memory) == [("mug", "table")]
    assert memory.sensor()["miss_rate"] < 0.1


def test_two_mugs_side_by_side_stay_two():
    rng = np.random.default_rng(0)
    memory = shown(
        Frame(k, ROOM, [Detection("mug", "table", 0.85, box=box(rng, x)) for x in (100, 135)])
        for k in range(60)
    )
    assert believed(memory) == [("mug", "table")] * 2


def assert_one_thing(memory, labels, place):
    assert [memory.where(label).place for label in labels] == [place] * len(labels)
    assert [edge.object for edge in memory.relations() if edge.kind == "on"] == [place]


def test_a_box_whose_label_flips_is_one_vehicle(tracked):
    assert_one_thing(tracked("car_truck.csv", "yard.json"), ["car", "truck"], "drive")


@pytest.mark.parametrize("labels", [("cup", "vase"), ("cup", "vase", "bowl")])
@pytest.mark.parametrize("at_once", [False, True])
def test_labels_that_share_a_box_are_one_thing(labels, at_once):
    rng, frames = np.random.default_rng(0), []
    for k in range(150):
        named = rng.permutation(labels)[: 1 + (at_once and k % 3 == 0)]
        seen = [Detection(x, "table", rng.uniform(0.6, 0.85), box=box(rng)) for x in named]
        frames.append(Frame(k, ROOM, seen))
    assert_one_thing(shown(frames), labels, "table")


def test_a_spoon_in_a_cup_stays_a_thing_of_its_own():
    rng = np.random.default_rng(0)
    sizes = {"cup": 60, "spoon": 25}
    memory = shown(
        Frame(k, ROOM, [Detection(x, "table", 0.8, box=box(rng, size=n)) for x, n in sizes.items()])
        for k in range(60)
    )
    assert len([edge for edge in memory.relations() if edge.kind == "on"]) == 2


def test_a_car_parked_on_a_border_has_one_stay(tracked):
    memory = tracked("zone_edge.csv", "yard.json")
    assert len(believed(memory)) == 1
    assert [len(stays) for stays in memory.history("car") if stays] == [1]


@pytest.mark.parametrize("gap", [0.1, MINUTE])
def test_a_mug_on_a_border_stays_until_it_really_moves(gap):
    rng, frames = np.random.default_rng(1), []
    for k in range(240):
        bounds = box(rng, 100 if k < 200 else 400)
        place = "counter" if k >= 200 else "table" if bounds[0] < 100 else "shelf"
        frames.append(Frame(k * gap, ROOM, [Detection("mug", place, 0.85, box=bounds)]))
    memory = shown(frames)
    assert believed(memory) == [("mug", "counter")]
    assert sum(map(len, memory.history("mug"))) == 2


# A sensor that fails


@pytest.mark.parametrize(("objects", "gap"), [(3, MINUTE), (6, 5 * MINUTE)])
def test_when_all_vanishes_at_night_the_sensor_is_suspected(objects, gap):
    """Each object stays, or is in enough doubt that a look is advised."""
    rng, memory = np.random.default_rng(0), Memory()
    homes = {f"thing {i}": ROOM[i % 3] for i in range(objects)}
    for time in range(6 * HOUR, 5 * DAY + 6 * HOUR, gap):
        dark = not 6 * HOUR <= time % DAY < 22 * HOUR
        seen = [Detection(x, place, rng.uniform(0.7, 0.95)) for x, place in homes.items()]
        memory.observe(Frame(time, ROOM, [] if dark else seen))
        if dark and time % (30 * MINUTE) == 10 * MINUTE:
            for label, place in homes.items():
                belief = memory.where(label)
                assert belief.place == place or memory.next_look(label), (time / HOUR, belief)
                if time % DAY == 22 * HOUR + 10 * MINUTE or time > 4.5 * DAY:
                    assert belief.place == place, (time / HOUR, belief)
        elif time % DAY == 6 * HOUR + 10 * MINUTE:
            assert believed(memory) == sorted(homes.items())


def test_one_thing_that_vanishes_while_the_rest_are_seen_is_gone():
    rng, labels = np.random.default_rng(0), ["mug", "book", "lamp", "keys"]
    memory = shown(
        Frame(k * MINUTE, ROOM, [Detection(x, "table", rng.uniform(0.7, 0.95)) for x in present])
        for k, present in enumerate([labels] * 300 + [labels[1:]] * 10)
    )
    assert memory.where("mug").place is None
    assert len(believed(memory)) == 3


# Changing its mind


@pytest.mark.parametrize(("sightings", "gap"), [(1000, 10 * MINUTE), (3000, HOUR), (100, MINUTE)])
def test_a_long_held_belief_yields_by_the_third_sighting(sightings, gap):
    memory = shown(
        Frame(k * gap, ROOM, [Detection("mug", "table" if k < sightings else "shelf", 0.9)])
        for k in range(sightings + 3)
    )
    assert memory.where("mug").place == "shelf"


def test_a_steady_mug_is_gone_after_thirty_empty_seconds(tracked):
    assert tracked("removed_30.csv").where("mug").place is None


def test_a_removal_is_noticed_after_half_an_hour_of_sightings():
    rng, fps, seconds = np.random.default_rng(0), 2, 1800
    memory = shown(
        Frame(k / fps, ["table"], [mug(rng)] if k < seconds * fps else [])
        for k in range((seconds + 30) * fps)
    )
    assert memory.where("mug").place is None


@pytest.mark.parametrize(("days", "gap"), [(7, 10 * MINUTE), (60, 2 * HOUR)])
def test_ten_years_unseen_leave_it_far_less_sure(days, gap):
    rng = np.random.default_rng(0)
    memory = shown(Frame(time, ROOM, [mug(rng)]) for time in range(0, days * DAY, gap))
    hour, year, decade = (
        memory.where("mug", memory.time + later).distribution.get("table", 0)
        for later in (HOUR, YEAR, 10 * YEAR)
    )
    assert hour > 0.9 and hour > year >= decade - 1e-9
    assert decade < 0.6


def last_stay(memory, label):
    return max(
        (stay for stays in memory.history(label) for stay in stays), key=lambda s: s.last_seen
    )


def test_the_last_glimpse_is_where_it_was_last_seen(tracked):
    memory = tracked("last_glimpse_20s.csv", "room.json")
    stay = memory.history("keys")[0][-1]
    assert stay == last_stay(memory, "keys") and stay.place == "counter"
    assert memory.where("keys").last_seen == stay.last_seen
    assert believed(memory) == []


@pytest.mark.parametrize(("glimpses", "gap"), [(10, 0.2), (4, 30)])
def test_a_short_last_glimpse_is_kept_without_boxes(glimpses, gap):
    places = ["table"] * 400 + ["counter"] * glimpses + [None] * 400
    memory = shown(
        Frame(k * gap, ROOM, [Detection("keys", place, 0.95)] if place else [])
        for k, place in enumerate(places)
    )
    assert memory.history("keys")[0][-1].place == "counter"
    assert memory.where("keys").last_seen == pytest.approx((399 + glimpses) * gap)


# Many of one kind


def test_ten_thousand_boxes_are_summarised(rsm_cli, tmp_path):
    shelves = [f"shelf {i}" for i in range(1000)]
    memory = shown(
        Frame(k, [shelf], [Detection("box", shelf, 0.9)] * 10) for k, shelf in enumerate(shelves)
    )
    assert len(believed(memory)) == 10_000
    memory.save(tmp_path / "memory.json")
    asked = rsm_cli("where", "box", "--memory", tmp_path / "memory.json")
    assert asked.status == 0 and len(asked.out.splitlines()) <= 30


@pytest.mark.parametrize("located", ["position", "box"])
def test_the_room_for_a_crowd_at_one_place_grows_linearly(located):
    def peak(count):
        corners = [(i % 50 * 10.0, i // 50 * 10.0) for i in range(count)]
        spots = corners if located == "position" else [(x, y, x + 8, y + 8) for x, y in corners]
        seen = [Detection("box", "floor", 0.9, **{located: spot}) for spot in spots]
        tracemalloc.start()
        try:
            memory = shown(Frame(k, ["floor"], seen) for k in range(2))
            _, most = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert len(believed(memory)) == count
        return most

    peak(100)  # whatever is imported on first use does not count
    assert peak(2000) < 6 * peak(500)


def test_a_second_camera_can_join_one_that_has_seen_a_crowd():
    """Its first look reaches only the cells whose turn it is."""
    crowd = [Detection(f"thing {i}", "floor", 0.9) for i in range(100)]
    looks = [("left", crowd), ("right", crowd[:1]), ("right", crowd), ("right", crowd)]
    memory = shown(Frame(600 * k, ["floor"], x, camera=name) for k, (name, x) in enumerate(looks))
    assert all(0.9 < memory.presence(seen.label, "floor") <= 1 for seen in crowd)


# Bad input, and plain Python


@pytest.mark.parametrize(
    "make",
    [
        lambda: KnownNoise(30),
        lambda: KnownNoise(float("nan")),
        lambda: KnownNoise(0.3, burst=-1),
        lambda: KnownNoise(0.3, wrong="0.1"),
        lambda: Frame(0, rooms={"table": 3}),
        lambda: Frame(0, rooms=["kitchen"]),
        lambda: Frame(0, detections=["mug"]),
        lambda: Frame(0, detections=Detection("mug", "table")),
        lambda: Frame(0, position=(1, float("inf"))),
        lambda: Detection("mug", "table", box=(10, 10, 5, 20)),
    ],
)
def test_nonsense_is_refused_when_it_is_made(make):
    with pytest.raises(InputError):
        make()


def test_a_refused_frame_leaves_the_memory_as_it_was(tmp_path):
    memory = shown([Frame(10, ROOM, [Detection("mug", "table", 0.9)])])
    memory.save(tmp_path / "before.json")
    with pytest.raises(InputError):
        memory.observe(Frame(5, ["sofa"], [Detection("cat", "sofa", 0.9)]))
    memory.save(tmp_path / "after.json")
    assert (tmp_path / "after.json").read_bytes() == (tmp_path / "before.json").read_bytes()


@pytest.mark.parametrize("seen", [0, 20])
def test_a_pickled_memory_goes_on_like_the_original(seen):
    rng = np.random.default_rng(0)
    memory = shown(Frame(k, ROOM, [mug(rng)]) for k in range(seen))
    twin = pickle.loads(pickle.dumps(memory))
    for frame in (Frame(30, ROOM, [mug(rng, "shelf")]), Frame(40, ROOM)):
        memory.observe(frame)
        twin.observe(frame)
    assert twin.where("mug") == memory.where("mug")


@pytest.mark.parametrize("label", ["mug", " Mug"])
def test_relations_take_a_single_label(label):
    memory = shown([Frame(0, ROOM, [Detection("mug", "table"), Detection("book", "shelf")])])
    edges = memory.relations(labels=label)
    assert [(edge.subject, edge.kind, edge.object) for edge in edges] == [("mug", "on", "table")]
