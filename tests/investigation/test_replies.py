"""Replies are kept as they arrive, and replayed only for the very same request."""

import pytest

from rsm.errors import InputError, Unavailable
from rsm.investigation.replies import Replies


def test_a_request_is_made_once_and_outlives_the_process(tmp_path):
    path, answers = tmp_path / "new" / "replies.jsonl", ["é\nfirst", "second"]
    for _ in range(2):
        replies = Replies(path=path)
        for _ in range(2):
            assert replies.answer(["prompt"], lambda: answers.pop(0)) == "é\nfirst"
    assert answers == ["second"]


def test_a_replay_never_asks_the_model():
    (live := Replies()).answer("prompt", lambda: "reply")
    replay = Replies(live.used)
    assert replay.answer("prompt", pytest.fail) == "reply"
    with pytest.raises(Unavailable, match="no reply was recorded"):
        replay.answer("another prompt", pytest.fail)


@pytest.mark.parametrize("lost", [2, 6, 26, 27])
def test_a_reply_that_was_cut_short_is_asked_for_again(tmp_path, lost):
    path = tmp_path / "replies.jsonl"
    for prompt in ("one", "two"):
        Replies(path=path).answer(prompt, lambda: "old")
    path.write_bytes(path.read_bytes()[:-lost])
    assert Replies(path=path).answer("two", lambda: "new") == "new"
    kept = Replies(path=path)
    assert [kept.answer(prompt, pytest.fail) for prompt in ("one", "two")] == ["old", "new"]


def test_another_file_is_refused_and_left_alone(tmp_path):
    (path := tmp_path / "notes.txt").write_text("my notes")
    with pytest.raises(InputError, match="line 1"):
        Replies(path=path)
    assert path.read_text() == "my notes"
