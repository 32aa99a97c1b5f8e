"""Blocks that are held but not finished: against finished work, and in a plan's progress."""

from datetime import timedelta

from annotate_app.study.results.status import status
from tests.support.helpers import Rater, cli


def test_finished_work_takes_its_place_back_from_an_untouched_hold(database, study):
    cli("plan", study.folder)
    for name in ("ann", "bob"):
        Rater(study, name).work()
    cli("exclude", study.folder, "bob", "--reason", "By mistake")
    cy = Rater(study, "cy")
    begun = cy.claim()
    untouched = cy.claim(begun)
    cy.submit(begun, begun["items"][0])
    assert "3 finished blocks back" in cli("include", study.folder, "bob")
    assert status(study).plans["score"].blocks_complete == 7
    assert cy.claim()["id"] == begun["id"]
    assert cy.claim(begun) is None
    assert cy.submit(untouched, untouched["items"][0]) is False


def test_finished_work_takes_its_place_back_from_a_lease_that_ran_out(study):
    cli("plan", study.folder)
    for name in ("ann", "bob"):
        Rater(study, name).work()
    cli("exclude", study.folder, "bob", "--reason", "By mistake")
    cy = Rater(study, "cy")
    cy.ahead = -timedelta(hours=1)
    begun = cy.claim()
    cy.submit(begun, begun["items"][0])
    assert "4 finished blocks back" in cli("include", study.folder, "bob")


def test_progress_counts_no_block_that_was_fetched_ahead_and_gives_a_time_at_once(study):
    assert "8 minutes" in cli("plan", study.folder)
    for name in ("ann", "bob"):
        rater = Rater(study, name)
        block = rater.claim()
        rater.claim(block)
    plan = status(study).plans["score"]
    assert plan.sentences()[0].endswith("2 in progress.")
    assert plan.sentences()[1] == "Left to rate: 16 screens, about 8 minutes at an assumed pace."
