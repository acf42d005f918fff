from itertools import accumulate

import pytest
from hypothesis import strategies as st

from rsm import Detection, Frame


@pytest.fixture(scope="session")
def frames():
    """A strategy for any sequence of frames in order of time."""
    place = st.sampled_from(["table", "counter", "shelf", "sofa"])
    position = st.none() | st.tuples(st.floats(-1e6, 1e6), st.floats(-1e6, 1e6))
    label = st.sampled_from(["mug", "mug", "key", "table"])
    furniture = st.sampled_from([False, False, False, True])
    detection = st.builds(Detection, label, place, st.floats(0, 1), position, furniture)
    gap = st.sampled_from([0, 1e-6, 1 / 30, 1, 600, 86_400, 1e9]) | st.floats(0, 1e4)
    look = st.tuples(
        st.lists(place), st.lists(detection, max_size=4), st.sampled_from([None, "a", "b"])
    )

    def timed(start, steps):
        looks = [(gap, look) for gap, look, repeats in steps for _ in range(repeats)]
        times = accumulate(gap for gap, _ in looks)
        return [Frame(start + t, *look) for t, (_, look) in zip(times, looks, strict=True)]

    steps = st.lists(st.tuples(gap, look, st.sampled_from([1, 1, 2, 7])), max_size=12)
    return st.builds(timed, st.sampled_from([0, -1e5, 1.7e9]), steps)
