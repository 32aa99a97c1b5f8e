"""Crowds against a simulated Prolific: arrivals, returns, time-outs, screen-outs and codes."""

import re
from datetime import datetime, timedelta

import pytest
from sqlalchemy import select

from annotate_app.db import base
from annotate_app.db.models import Crowd, Event, Rater
from annotate_app.study.raters.invites import digest
from annotate_app.study.results.status import status
from annotate_app.web.app import create_app
from tests.support import helpers
from tests.support.helpers import add_retrievals, cli, read_csv, refused, set_gold, write
from tests.support.prolific import Browser, Prolific

PAID = "AWAITING REVIEW"


@pytest.fixture
def wait(monkeypatch):
    """Return a function that moves the server's clock forward by some minutes."""

    class Clock(datetime):
        ahead = timedelta()

        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + cls.ahead

    def wait(minutes):
        Clock.ahead += timedelta(minutes=minutes)

    monkeypatch.setattr(base, "datetime", Clock)
    return wait


@pytest.fixture
def app(study):
    cli("plan", study.folder)
    return create_app(study, "", dashboard=False)


def publish(study, app, places, *flags, study_id="study1"):
    return Prolific(app, cli("crowd", study.folder, "--places", places, *flags), places, study_id)


def time_export(study, *columns):
    cli("export", study.folder, "time", "--out", out := study.folder.parent / "time.csv")
    return [tuple(row[column] for column in columns) for row in read_csv(out)]


@pytest.mark.slow
def test_a_study_fills_despite_returns_time_outs_screen_outs_and_refusals(
    database, study, app, wait, tmp_path
):
    set_gold(study, {"p0": "qualification"}, lambda prompt: 2)
    consent = write(tmp_path / "consent.txt", "Taking part is voluntary.")
    prolific = publish(study, app, 2, "--prompts-each", 3, "--consent", consent)

    refuser = prolific.send("refuser").click("I do not agree")
    assert prolific.complete("refuser", refuser.link_on_page()) == "RETURNED"
    careless = prolific.send("careless").start()
    assert prolific.complete("careless", careless.work(score=0)["url"]) == "SCREENED OUT"

    prolific.send("returner").start()
    sleeper = prolific.send("sleeper").start()
    for _ in range(2):  # the qualification round, and one block
        sleeper.rate(sleeper.claim()["block"])
    assert sleeper.claim()["block"]
    prolific.drop("returner", "RETURNED")
    ann = prolific.send("ann")
    assert "full for now" in ann.page.text
    wait(11)
    assert prolific.complete("ann", ann.open().start().work()["url"]) == PAID

    wait(20)
    prolific.drop("sleeper", "TIMED-OUT")
    assert prolific.complete("bob", prolific.send("bob").start().work()["url"]) == PAID
    wait(600)
    stranger = Browser(app, ann.link.replace("ann", "stranger"))
    assert "This study is full<" in stranger.page.text
    assert "2 of 2 places taken. Workers: 2 finished, 0 at work, 3 gone" in cli(
        "crowd", study.folder, "--list"
    )
    assert status(study).plans["score"].blocks_complete == 7
    assert prolific.complete("sleeper", sleeper.open().work()["url"]) == PAID
    assert time_export(study, "prolific_pid", "study_id", "session_id") == [
        (name, "study1", f"study1-{name}")
        for name in ("careless", "returner", "sleeper", "ann", "bob")
    ]


def test_those_who_left_without_rating_free_their_places_and_their_blocks(study, app, wait):
    prolific = publish(study, app, 2)
    for name in ("first", "second"):
        leaver = prolific.send(name).start()
        held = []
        while block := leaver.claim(*held)["block"]:
            held.append(block)
        prolific.drop(name, "RETURNED")
    wait(11)
    third = prolific.send("third").start()
    prolific.send("fourth").start()
    assert prolific.complete("third", third.work()["url"]) == PAID
    assert len(third.blocks) == 4
    assert "full" in Browser(app, leaver.link).page.text


@pytest.mark.slow
def test_a_worker_who_left_before_the_code_frees_their_place_for_work_that_is_closed_to_them(
    study, app, wait
):
    prolific = publish(study, app, 1)
    leaver = prolific.send("leaver").start()
    for _ in range(4):
        leaver.rate(leaver.claim()["block"])
    prolific.drop("leaver", "TIMED-OUT")
    wait(31)
    assert len(prolific.send("next").start().claim()["block"]["items"]) == 2


def test_the_owner_changes_the_places_of_the_link_that_they_name(study, app):
    prolific = publish(study, app, 1)
    prolific.send("ann").start()
    prolific.places = 2
    bob = prolific.send("bob")
    assert bob.page.status_code == 403
    assert "1 of 2 places" in cli("crowd", study.folder, "--set-places", 2)
    bob.open().start()
    publish(study, app, 1)
    assert "--link: 1" in refused("crowd", study.folder, "--set-places", 5)
    cli("crowd", study.folder, "--set-places", 5, "--link", 2)
    assert re.findall(r"of (\d) places", cli("crowd", study.folder, "--list")) == ["2", "5"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--places", 1, "--code", "A", "--screen-out-code", "A"], "a different one"),
        (["--places", 1, "--id-parameter", "id={{ID}}"], "only the parameter's name"),
        (["--places", 1, "--id-parameter", "shown"], "Choose another"),
        (["--places", 1, "--link", 1], "only with --set-places"),
        (["--set-places", 2, "--code", "A"], "only with --places"),
        (["--set-places", 2], "no open crowd link"),
        (["--set-places", 0], "at least 1"),
    ],
)
def test_a_faulty_crowd_command_is_refused(folder, flags, words):
    assert words in refused("crowd", folder, *flags)


@pytest.mark.slow
def test_other_platforms_get_neutral_words_and_their_own_raters(study, app):
    usual = publish(study, app, 1, "--prompts-each", 1).url.split("?")[0]
    named = publish(study, app, 1, "--prompts-each", 1, "--id-parameter", "sona").url
    assert "ID is missing" in Browser(app, named + "&workerId=7").page.text
    for link in (usual + "?workerId=7", named + "7"):
        screen = Browser(app, link).start().work()
        assert screen["code"] and "prolific" not in str(screen).casefold()
        assert "Prolific" not in Browser(app, link + "8").page.text
    assert time_export(study, "rater", "prolific_pid", "worker_id") == [
        ("worker-7", "", "7"),
        ("worker-7-2", "", "7"),
    ]


@pytest.mark.slow
def test_a_review_that_waits_for_other_raters_holds_back_no_code_and_admits_nobody(database, study):
    add_retrievals(study)
    for task in ("score", "retrieval"):
        cli("plan", study.folder, "--task", task, "--references", "benchmark")
    for name in ("slow1", "slow2"):
        helpers.Rater(study, name).claim()
    prolific = publish(study, create_app(study, "", dashboard=False), 9)
    for name in ("ann", "bob"):
        worker = prolific.send(name).start()
        assert prolific.complete(name, worker.work()["url"]) == PAID
        assert [block["task"] for block in worker.blocks] == ["score"] * 3 + ["retrieval"] * 3
    assert "full for now" in prolific.send("cy").page.text


@pytest.mark.slow
def test_workers_who_arrive_together_are_not_admitted_to_the_same_last_block(study, app):
    helpers.Rater(study, "ann").work()
    helpers.Rater(study, "bob").work(3)
    prolific = publish(study, app, 2)
    first, second = prolific.send("first"), prolific.send("second")
    first.start()
    assert second.click("Start").page.status_code == 403


@pytest.mark.slow
def test_a_second_link_has_its_own_consent_quota_and_code(database, study, app, tmp_path):
    first = publish(study, app, 1, "--prompts-each", 1)
    consent = write(tmp_path / "consent.txt", "The second text.")
    second = publish(study, app, 1, "--prompts-each", 2, "--consent", consent, study_id="study2")
    in_first = first.send("ann").start()
    assert first.complete("ann", in_first.work()["url"]) == PAID

    in_second = second.send("ann")
    assert "The second text." in in_second.page.text
    assert in_first.claim()["ahead"]["code"] in first.status_by_code  # looking changes nothing
    in_second.start()
    assert first.complete("ann", in_first.open().link_on_page()) == PAID
    assert second.complete("ann", in_second.work()["url"]) == PAID
    assert len(in_second.blocks) == 2
    assert cli("crowd", study.folder, "--list").count("1 finished") == 2
    assert time_export(study, "screens", "study_id") == [("6", "study1 study2")]


@pytest.mark.slow
def test_a_worker_who_changes_links_midway_owes_each_only_the_rest(study, app):
    first = publish(study, app, 1, "--prompts-each", 2)
    second = publish(study, app, 1, "--prompts-each", 1)
    in_first = first.send("ann").start()
    in_first.rate(in_first.claim()["block"])
    in_second = second.send("ann").start()
    assert second.complete("ann", in_second.work()["url"]) == PAID
    assert first.complete("ann", in_first.open().start().work()["url"]) == PAID
    assert (len(in_first.blocks), len(in_second.blocks)) == (1, 1)


@pytest.mark.slow
def test_an_earned_code_outlasts_new_work_exclusion_closing_and_revoking(study, app):
    prolific = publish(study, app, 1)
    ann = prolific.send("ann").start()
    screen = ann.work()
    cli("plan", study.folder, "--task", "compare")
    assert ann.claim()["ahead"]["last_screen"] == screen
    cli("exclude", study.folder, "prolific-ann", "--reason", "Too fast")
    cli("crowd", study.folder, "--close")
    assert ann.open().claim()["ahead"]["last_screen"] == screen
    cli("revoke", study.folder, "prolific-ann")
    assert ann.open().link_on_page() == screen["url"]


@pytest.mark.slow
@pytest.mark.parametrize("change", ["consent", "qualification"])
def test_terms_that_change_midway_cost_no_completion_code(study, app, change):
    prolific = publish(study, app, 1)
    ann = prolific.send("ann").start()
    ann.rate(ann.claim()["block"])
    if change == "consent":
        write(study.folder / "study.yaml", "consent: Added later.")
        url = ann.open().click("I do not agree").link_on_page()
    else:
        set_gold(study, {"p0": "qualification"}, lambda prompt: 2)
        url = ann.work(score=0)["url"]
    assert prolific.complete("ann", url) == PAID


@pytest.mark.slow
def test_a_link_and_a_worker_from_the_last_release_keep_their_one_code(study, app):
    set_gold(study, {"p0": "qualification"}, lambda prompt: 2)
    old = helpers.Rater(study, "prolific-old")
    with study.db.write() as session:
        crowd = Crowd(token_hash=digest("t"), code="OLD", places=2, consent="Text.", languages=[])
        session.add(crowd)
        session.flush()
        rater = session.get_one(Rater, old.id)
        rater.crowd_id, rater.worker = crowd.id, "old"
    returning = Browser(app, "/crowd/t?PROLIFIC_PID=old")
    assert returning.is_let_in and returning.work(score=0)["code"] == "OLD"
    refuser = Browser(app, "/crowd/t?PROLIFIC_PID=new").click("I do not agree")
    assert "return the study on Prolific" in refuser.page.text and "OLD" not in refuser.page.text
    with study.db.read() as session:
        assert session.scalars(select(Rater.name)).all() == ["prolific-old"]
        assert session.scalar(select(Event).filter_by(kind="consented")) is None


def test_a_worker_whose_ratings_have_not_arrived_gets_back_to_the_page_that_holds_them(
    study, app, wait
):
    prolific = publish(study, app, 1)
    ann = prolific.send("ann").start()
    block = ann.claim()["block"]
    cli("crowd", study.folder, "--close")
    wait(11)
    assert not Browser(app, ann.link).is_let_in  # another browser holds nothing
    assert ann.open().is_let_in
    ann.rate(block)
    assert prolific.complete("ann", ann.work()["url"]) == PAID


def test_declining_on_coming_back_from_another_link_does_not_cost_earned_pay(study, app, tmp_path):
    consent = write(tmp_path / "consent.txt", "Taking part is voluntary.")
    first = publish(study, app, 1, "--prompts-each", 2, "--consent", consent)
    ann = first.send("ann").start()
    ann.rate(ann.claim()["block"])
    publish(study, app, 1, "--prompts-each", 1).send("ann").start()
    assert first.complete("ann", ann.open().click("I do not agree").link_on_page()) == PAID
    assert first.complete("ann", ann.open().link_on_page()) == PAID


def test_a_code_shown_while_new_consent_is_pending_is_kept(study, app):
    ann = publish(study, app, 1, "--code", "EARNED").send("ann").start()
    for _ in range(4):
        ann.rate(ann.claim()["block"])
    write(study.folder / "study.yaml", "consent: Added later.")
    assert ann.claim()["ahead"]["code"] == "EARNED"
    cli("plan", study.folder, "--task", "compare")
    assert ann.claim()["ahead"]["code"] == "EARNED"
