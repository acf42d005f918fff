import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsm import InputError
from rsm.paper.parameters import check, number, policy_list, several
from rsm.verification import POLICIES

PARSERS = {"noise": several(number(0, 1)), "policies": policy_list}


def run_with(**given):
    cells = ["seeds = 5\njobs = 1", "# Parameters\n" + "".join(f"{name} = 0\n" for name in given)]
    return check(
        {"In": cells, "seeds": 5, "jobs": 1, "noise": 0, "policies": "all"} | given, PARSERS
    )


@given(st.lists(st.floats(0, 1), min_size=1, unique=True))
def test_a_list_may_be_typed_in_any_way(rates):
    for typed in (rates, str(rates), ",".join(map(str, rates)), " ".join(map(str, rates))):
        assert run_with(noise=typed)["noise"] == rates


@pytest.mark.parametrize(
    ("typed", "items"),
    [
        ("verify(looks=9),mine:policy", ["verify(looks=9)", "mine:policy"]),
        ("['a(x=1, y=(2, 3))', 'b']", ["a(x=1, y=(2, 3))", "b"]),
        ("a (name='), b') c", ["a (name='), b')", "c"]),
        ("(a, b)", ["a", "b"]),
        ("a(x=1, b", ["a(x=1, b"]),
    ],
)
def test_an_item_keeps_its_arguments(typed, items):
    assert several(str)(typed) == items


def test_one_value_and_all():
    values = run_with(noise=0.3, policies="all,operator:add")
    assert (values["noise"], values["policies"]) == ([0.3], [*POLICIES, "operator:add"])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"seed": 3}, "unknown parameter 'seed'. Did you mean 'seeds'"),
        ({"seeds": "ten"}, "parameter seeds: 'ten' is not a whole number"),
        ({"seeds": True}, "parameter seeds"),
        ({"seeds": 10**9}, "to 1,000,000"),
        ({"jobs": 0}, "parameter jobs"),
        ({"noise": "0.1,1.5"}, "parameter noise: '1.5' is not a number from 0 to 1"),
        ({"noise": "nan"}, "parameter noise"),
        ({"noise": "[]"}, "empty"),
        ({"policies": "verify,vote"}, "unknown policy 'vote'.*Valid choices: trust_memory"),
    ],
)
def test_a_bad_parameter_is_named_with_the_valid_choices(given, message):
    with pytest.raises(InputError, match=message):
        run_with(**given)


def test_a_standard_parameter_is_taken_only_where_the_notebook_declares_it():
    given = {"seeds": "3", "first_seed": 0}
    cells = ["seeds, first_seed = 5, 0", "a slip(", "# Parameters\nseeds = '3'"]
    assert check({"In": cells, **given}, {})["seeds"] == 3
    with pytest.raises(InputError, match="unknown parameter 'seeds'"):
        check({"In": ["first_seed = 0", cells[-1]], **given}, {})
