"""What the chapter on routines says, checked against the committed results."""

import pytest


@pytest.fixture
def summary(results):
    return results("routines", "summary").set_index(["set", "method"])


def test_the_memory_leads_in_both_homes(results):
    homes = results("routines", "strongest").query("set != 'Witham'")
    assert len(homes) == 2 and (homes.lead > homes["±"]).all() and (homes.memory > 0.95).all()


def test_in_the_office_it_is_level_with_the_hourly_filter(summary, results):
    lead = results("routines", "strongest").set_index("set").loc["Witham"]
    assert lead["strongest baseline"] == "hourly filter" and abs(lead.lead) < lead["±"]
    office = summary.loc["Witham"]
    width = office.high - office.low
    assert width["memory"] > width["hourly filter"] and office.accuracy["memory"] >= 0.86


def test_in_the_office_it_depends_on_the_looks(results):
    draws = results("routines", "recorded/outside_marks").query("set == 'Witham'")
    accuracy = draws.pivot(index="seed", columns="method", values="accuracy")
    assert (accuracy.idxmax(axis=1) == "memory").any()
    assert (accuracy.memory < accuracy["hourly filter"]).any()


def test_it_is_calibrated(results):
    assert results("routines", "strongest")["calibration error"].max() <= 0.08


def test_it_is_often_wrong_when_a_thing_is_not_at_its_usual_place(summary):
    assert all(summary.away[f"HOMER+ {home}", "memory"] < 0.7 for home in "AB")


def test_fremen_is_ahead_in_the_made_up_home(summary):
    assert summary.accuracy["made-up home", "FreMEn"] > summary.accuracy["made-up home", "memory"]
