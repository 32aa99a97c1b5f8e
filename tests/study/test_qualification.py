"""The qualification round: its outcome stands, and nobody skips it unannounced."""

import pytest

from annotate_app.study.rating import qualification
from annotate_app.study.results.facts import rater_facts
from annotate_app.study.results.status import status
from annotate_app.web.app import create_app
from tests.support.helpers import (
    SYSTEMS,
    Rater,
    cli,
    findings,
    invoke,
    refused,
    set_gold,
    write,
)

ROUND = {"p0": "qualification", "p1": "qualification"}  # p2 is the only prompt in Chinese


def right(*_):
    return 2


def wrong(*_):
    return 0


def set_quality(study, settings):
    write(study.folder / "study.yaml", f"quality: {{{settings}}}")
    study.reload_settings()


def outcomes(study):
    return {rater.name: rater.qualification for rater in status(study).raters}


def grades(study):
    with study.db.read() as session:
        facts = rater_facts(study, session)
    return {name: rater.checks.get("qualification") for name, rater in facts.items()}


@pytest.fixture
def planned(study):
    set_gold(study, ROUND, right)
    cli("plan", study.folder, "--raters", 3)
    return study


def one_passes_and_one_fails(study):
    """Ann gets three quarters of the round right, and Bob nothing. Neither claims afterwards."""
    ann, bob = Rater(study, "ann"), Rater(study, "bob")
    ann.work(2, lambda prompt, system: 0 if (prompt, system) == ("p0", SYSTEMS[0]) else 2)
    bob.work(2, wrong)
    return ann, bob


GOLD_CHANGES = {
    "rows removed": lambda study: set_gold(study, {"p3": "gold"}, right),
    "answers changed": lambda study: set_gold(study, ROUND, wrong),
    "prompt added": lambda study: set_gold(study, ROUND | {"p3": "qualification"}, right),
    "all removed": lambda study: cli(
        "gold",
        study.folder,
        write(
            study.folder / "g.csv",
            f"prompt_id,system,criterion,score\np0,{SYSTEMS[0]},checklist:0,",
        ),
    ),
}
SETTING_CHANGES = {
    "mark lowered": lambda study: set_quality(study, "pass_mark: 0"),
    "mark raised": lambda study: set_quality(study, "pass_mark: 1"),
    "tolerance widened": lambda study: set_quality(study, "tolerance: 3"),
}
CHANGES = GOLD_CHANGES | SETTING_CHANGES


def assert_outcomes_stand(study, ann, bob):
    assert bob.claim() is None
    assert ann.claim()["round"] == ""
    assert grades(study) == {"ann": (21, 28), "bob": (0, 28)}
    assert outcomes(study) == {"ann": "passed", "bob": "failed"}


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
def test_a_pass_and_a_failure_stand(planned, change):
    ann, bob = one_passes_and_one_fails(planned)
    CHANGES[change](planned)
    assert_outcomes_stand(planned, ann, bob)


def test_the_owner_is_told_that_a_failure_stands_and_can_overrule_it(database, planned):
    _, bob = one_passes_and_one_fails(planned)
    assert "A failed qualification stands, for bob." in GOLD_CHANGES["all removed"](planned)
    assert bob.claim() is None
    assert "neither excluded nor" in refused("include", planned.folder, "ann")
    cli("include", planned.folder, "bob")
    assert len(bob.work()) == 4
    assert outcomes(planned)["bob"] == "failed, admitted"


@pytest.mark.parametrize(
    "change", ["answers changed", pytest.param("all removed", marks=pytest.mark.slow)]
)
def test_a_round_that_has_begun_keeps_its_answers(planned, change):
    ann, bob = Rater(planned, "ann"), Rater(planned, "bob")
    ann.claim()
    bob.work(1, wrong)
    assert "keeps the earlier answers, for ann, bob." in CHANGES[change](planned)
    assert outcomes(planned) == {"ann": "under way", "bob": "under way"}
    assert ann.work(2, right) == ["p0", "p1"]
    assert bob.work(score=wrong) == ["p1"]
    assert outcomes(planned) == {"ann": "passed", "bob": "failed"}


@pytest.mark.parametrize("first_step", ["gold", pytest.param("serve", marks=pytest.mark.slow)])
def test_rounds_from_a_release_that_stored_no_outcome_stand(planned, monkeypatch, first_step):
    with monkeypatch.context() as release:
        release.setattr(qualification, "store", qualification.round_of)
        ann, bob = one_passes_and_one_fails(planned)
    assert outcomes(planned) == {"ann": "passed", "bob": "failed"}
    if first_step == "serve":
        create_app(planned, "", dashboard=False)
        set_quality(planned, "pass_mark: 0")
    else:
        GOLD_CHANGES["rows removed"](planned)
    assert_outcomes_stand(planned, ann, bob)


def test_a_round_with_no_row_to_grade_is_no_pass(study):
    """A prompt with no reference picture is not asked the row about one."""
    table = (
        f"prompt_id,system,criterion,score,use\np0,{SYSTEMS[0]},visual_reference,2,qualification"
    )
    cli("gold", study.folder, write(study.folder / "g.csv", table))
    cli("plan", study.folder)
    ann = Rater(study, "ann")
    assert len(ann.work(2)) == 2
    assert outcomes(study) == {"ann": "not tested"}
    set_gold(study, {"p1": "qualification"}, right)
    assert ann.work(score=wrong) == ["p1"]


def test_invite_says_who_will_skip_a_round_and_keeps_its_links_apart(study):
    set_gold(study, {"p0": "practice", "p1": "qualification"}, right)
    result = invoke("invite", study.folder, "li", "wu", "--languages", "zh")
    assert len(result.stdout.splitlines()) == 2
    assert "li, wu will rate without practice" in result.stderr
    assert (
        "without being tested: they read zh, and the qualification prompts are in en"
        in result.stderr
    )
    assert "run gold again" in result.stderr
    assert "Note: li will rate" in cli("invite", study.folder, "li")
    assert "Note" not in cli("invite", study.folder, "ann", "li", "--languages", "zh,en")


def test_gold_and_crowd_say_who_will_skip_it_whichever_comes_first(study):
    crowd = ("crowd", study.folder, "--places", 1, "--languages", "zh")
    assert "Note" not in cli("invite", study.folder, "li", "--languages", "zh") + cli(*crowd)
    output = set_gold(study, ROUND, right)
    assert "li will rate without being tested" in output
    assert "new workers will rate without being tested" in output
    assert "new workers will rate without being tested" in cli(*crowd)
    assert "Note" not in set_gold(study, ROUND | {"p2": "qualification"}, right)


@pytest.mark.slow
def test_status_and_the_report_show_who_was_not_tested_until_they_are(planned):
    cli("invite", planned.folder, "li", "--languages", "zh")
    li = Rater(planned, "li")
    assert li.work() == ["p2"]
    Rater(planned, "ann").work()
    output = cli("status", planned.folder)
    assert "not tested" in output and "li will rate without being tested" in output
    report = findings(planned.folder)
    assert [rater["qualification"] for rater in report["raters"]] == ["untested", "passed"]
    assert "Not tested in the qualification round, yet counted: Rater 1." in report["warnings"]

    set_gold(planned, {"p2": "qualification"}, right)
    assert outcomes(planned) == {"li": "not begun", "ann": "passed"}


def test_a_study_with_no_round_shows_no_qualification(study):
    cli("invite", study.folder, "li", "--languages", "zh")
    assert "ualification" not in cli("status", study.folder)
