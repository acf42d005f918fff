import pytest

from rsm import Detection, Frame, InputError, Memory
from rsm.memory import Heuristic
from rsm.verification import Decision, Verify, load_policy
from rsm.verification.published import Conflict, find_conflicts

TABLE = Detection("table", "table", furniture=True)


def remembering(times=1, decay=False):
    memory = Memory(Heuristic(decay))
    for _ in range(times):
        memory.observe(Frame(0, ["table"], [Detection("mug", "table")]))
    return memory


@pytest.mark.parametrize(
    ("detections", "conflicts"),
    [
        ([TABLE, Detection("mug", "table")], []),
        ([Detection("mug", "sofa", 0.8)], [Conflict("mug", "table", "sofa", 0.8)]),
        ([TABLE], [Conflict("mug", "table", None, 0.55)]),
        ([], []),  # in view is not enough: the table must be detected
    ],
)
def test_conflicts(detections, conflicts):
    assert find_conflicts(remembering().rule, Frame(1, ["table"], detections)) == conflicts


@pytest.mark.parametrize(
    ("reported", "votes", "verdict"),
    [
        (None, {"table": 2.0}, (Decision.ACCEPT, None)),
        (None, {"table": 2.1}, (Decision.KEEP, "table")),
        (None, {"table": 0.9, "sofa": 1.5}, (Decision.ACCEPT, "sofa")),
        ("sofa", {}, (Decision.KEEP, "table")),
        ("sofa", {"sofa": 1.0}, (Decision.ACCEPT, "sofa")),
        ("sofa", {"sofa": 0.9}, (Decision.UNCERTAIN, "table")),
    ],
)
def test_the_vote(reported, votes, verdict):
    assert Verify().decide(Conflict("mug", "table", reported, 0.8), votes) == verdict


def test_a_retired_belief_recovers():
    memory = remembering()
    for place in ("sofa", None, "table"):
        memory.rule.accept("mug", place, 0)
        assert memory.where("mug").place == place


def test_one_sighting_does_not_outweigh_a_thousand():
    memory = remembering(1000)
    memory.observe(Frame(1, ["sofa"], [Detection("mug", "sofa")]))
    assert memory.where("mug").place == "table"


def test_decay_does_not_compound():
    memory = remembering(decay=True)
    for time in range(1, 201):
        memory.observe(Frame(time))
    assert memory.where("mug").probability == pytest.approx(0.95 / 2.71828, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "message"),
    [("verfy", "Did you mean 'verify'"), ("nowhere:x", "cannot import"), ("json:lods", "'loads'")],
)
def test_an_unknown_policy_is_named(name, message):
    with pytest.raises(InputError, match=message):
        load_policy(name)
