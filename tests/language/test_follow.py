"""`rsm go`, and the image-text model behind it."""

import json

import numpy as np
import pytest

from rsm import InputError
from rsm.errors import Unavailable
from rsm.language import parse
from rsm.language.judges import ByImageText, by_color
from rsm.language.trial import Toured
from rsm.models import Embedder
from rsm.world import PUBLISHED_HOUSE, read_house
from rsm.world.render import close_up


@pytest.fixture
def go(rsm_cli):
    def run(text, *options):
        done = rsm_cli("go", text, "--color-only", "--json", *options)
        return done.status, json.loads(done.out)

    return run


@pytest.mark.parametrize(
    ("text", "moves", "thing", "place"),
    [
        ("go to the red mug", [], "red mug", "fridge"),
        ("the CUP on the refrigerator", [], "red mug", "fridge"),
        ("find the blue mug", ["blue mug=sofa"], "blue mug", "sofa"),
        ("find the blue mug", ["blue mug=fridge", "red mug=table"], "blue mug", "fridge"),
        ("find the mug that is not blue", [], "red mug", "fridge"),
        ("move the apple to the sofa", [], "apple", "table"),
        ("walk to the couch", [], "sofa", "sofa"),
        ("go to the mug", ["blue mug=counter"], "blue mug", "counter"),
        ("the table with the apple on it", [], "table", "table"),
        ("the table with the apple on it", ["apple=sofa"], None, None),
        ("the sofa with the apple on it", ["apple=sofa"], "sofa", "sofa"),
        ("the fridge with the blue mug on it", [], None, None),
        ("the mug next to the apple", [], "blue mug", "table"),
        ("the mug next to the apple", ["apple=fridge"], "red mug", "fridge"),
        ("the apple next to the red mug", [], None, None),
        ("the coffee table next to the tv", [], "coffee table", "coffee table"),
        ("go to the green mug", [], None, None),
        ("go to the red mug", ["red mug="], None, None),
        ("the apple in the living room", [], None, None),
    ],
)
def test_the_agent_ends_by_the_thing_or_says_there_is_none(go, text, moves, thing, place):
    status, result = go(text, *(f"--move={move}" for move in moves))
    assert (result["object"], result["place"]) == (thing, place)
    assert (status, result["reached"]) == ((0, True) if thing else (1, False))


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("the table with the green apple on it", "table 3"),
        ("the table that has a red apple", "table 2"),
        ("the mug beside the green apple", "table 3"),
        ("the table next to the sofa", "table 2"),
    ],
)
def test_a_relation_picks_one_of_several(go, tmp_path, text, place):
    (house := tmp_path / "house.txt").write_text(
        "@.A...B.S\n.........\n.........\n.........\n........C\n"
        "A = table: mug\nB = table 2: red apple, mug\n"
        "C = table 3: green apple, mug\nS = sofa\n"
    )
    status, result = go(text, "--house", house)
    assert (status, result["place"]) == (0, place)


def test_it_says_when_several_fit_even_if_never_seen_together(go, root):
    _, result = go("go to the mug", "--house", root / "examples" / "flat.txt")
    assert "3 that fit" in result["outcome"]


def test_it_prints_each_stage_and_draws_the_route(rsm_cli, tmp_path):
    done = rsm_cli("go", "the red mug", "--color-only", "--picture", tmp_path / "route.png")
    assert all(stage in done.out for stage in ("Parse:", "Candidates:", "Route:", "Outcome:"))
    assert (tmp_path / "route.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([""], "go to the red mug"),
        (["blorp zzz"], "go to the red mug"),
        (["the mug", "--move", "mug"], "blue mug=counter"),
        (["the mug", "--move", "red mug=attic"], "attic"),
        (["the mug", "--picture", "route.doc"], ".png"),
        (["the mug", "--model", "./nowhere"], "hf download"),
    ],
)
def test_bad_input_gets_one_line(rsm_cli, arguments, cause):
    status, out, err = rsm_cli("go", *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err


def test_without_verification_a_swap_goes_unnoticed():
    swapped = PUBLISHED_HOUSE.moved(0, "fridge").moved(2, "table")
    result = Toured(PUBLISHED_HOUSE, 0).follow(parse("blue mug"), by_color, swapped, verifies=False)
    assert (result.errand.place, result.success) == ("table", False)


def test_with_no_memory_a_search_still_reaches_other_rooms(root):
    toured = Toured(read_house(root / "examples" / "flat.txt"), 0)
    assert toured.follow(parse("the yellow book"), by_color, remembers="first view").reached


def test_the_real_model_tells_the_mugs_apart(tmp_path, monkeypatch):
    monkeypatch.setenv("RSM_CACHE", str(tmp_path))
    crops = [close_up(PUBLISHED_HOUSE, entity, (3, 5), 0, 0) for entity in (6, 8)]
    try:
        blue, red = (ByImageText()(crop, parse("the red mug")) for crop in crops)
    except Unavailable as error:
        pytest.skip(str(error))
    assert blue < 0.1 < 0.9 < red
    monkeypatch.setattr("rsm.models._load", None)  # the cache must now be enough
    assert ByImageText()(crops[1], parse("the red mug")) == red


def test_clip_loads_from_a_folder(tmp_path, monkeypatch):
    import transformers

    monkeypatch.setenv("RSM_CACHE", str(tmp_path))
    letters = [c + end for c in "abcdefghijklmnopqrstuvwxyz" for end in ("", "</w>")]
    vocabulary = {t: i for i, t in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
    tiny = {
        "hidden_size": 8,
        "intermediate_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
    }
    ends = {"vocab_size": 54, "bos_token_id": 52, "eos_token_id": 53}
    config = transformers.CLIPConfig(text_config=tiny | ends, vision_config=tiny, projection_dim=4)
    transformers.set_seed(0)
    transformers.CLIPModel(config).save_pretrained(folder := tmp_path / "clip")
    tokenizer = transformers.CLIPTokenizer(vocabulary, [])
    transformers.CLIPProcessor(transformers.CLIPImageProcessor(), tokenizer).save_pretrained(folder)
    cosines = Embedder(folder).similarity([np.zeros((9, 9, 3), np.uint8)], ["a mug", "a key"])
    assert cosines.shape == (1, 2) and cosines[0, 0] != cosines[0, 1]

    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match=r"clip cannot be loaded.*hf download"):
        Embedder(folder).embed(["a mug"])


def test_a_failed_download_tries_no_other_model(monkeypatch):
    tried = []

    def refuse(name, **_):
        tried.append(name)
        raise OSError("offline")

    monkeypatch.setattr("huggingface_hub.snapshot_download", refuse)
    with pytest.raises(Unavailable, match="someone/model could not be downloaded"):
        Embedder("someone/model").embed(["a mug"])
    assert set(tried) == {"someone/model"}
