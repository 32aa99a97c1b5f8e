"""Raters' writes that are committed together stand or fall one by one."""

import asyncio
import sqlite3
import threading
import uuid

import pytest
from sqlalchemy import event, func, select
from sqlalchemy.exc import IntegrityError, OperationalError

from annotate_app.db.models import Answer, Judgment, Rater, utcnow
from annotate_app.study.rating import assignment
from annotate_app.study.rating.submissions import Refused, Submission, record
from annotate_app.study.results.status import status
from annotate_app.web.write_queue import WriteQueue
from tests.support import helpers
from tests.support.helpers import cli

pytestmark = pytest.mark.usefixtures("database")


@pytest.fixture
def panel(study):
    cli("plan", study.folder)
    return [helpers.Rater(study, name) for name in ("ann", "bob", "cy")]


def submit(rater, block, uid=None, value=2, item=0):
    answers = {row["id"]: value for row in block["rows"]}
    submission = Submission(
        id=uid or uuid.uuid4().hex, item=block["items"][item]["id"], answers=answers
    )
    return lambda session: record(rater.study, session, rater.id, submission, utcnow())


def together(study, jobs, abandoned=()):
    """Each job's result or error, and the commits they took, when all queue behind a slow one."""
    desk, commits = WriteQueue(study.db, (Refused,)), []
    busy, queued = threading.Event(), threading.Event()

    def slow(session):
        session.connection()
        busy.set()
        assert queued.wait(60)

    async def run():
        first = asyncio.create_task(desk.do(slow))
        assert await asyncio.to_thread(busy.wait, 60)
        tasks = [asyncio.create_task(desk.do(job)) for job in jobs]
        await asyncio.sleep(0)
        for index in abandoned:
            tasks[index].cancel()
        await asyncio.sleep(0)
        queued.set()
        await first
        return await asyncio.gather(*tasks, return_exceptions=True)

    event.listen(study.db.engine, "commit", commits.append)
    return asyncio.run(run()), len(commits) - 1


def stored(study):
    """The number of answers of each judgment."""
    query = select(Judgment.uid, func.count(Answer.id)).outerjoin(Answer).group_by(Judgment.uid)
    with study.db.read() as session:
        return dict(session.execute(query).all())


def test_a_refused_submission_neither_loses_nor_half_writes_its_neighbours(study, panel):
    ann, bob, cy = panel
    blocks = {rater: rater.claim() for rater in panel}
    results, commits = together(
        study,
        [
            submit(ann, blocks[ann], "from-ann"),
            submit(bob, blocks[bob], "from-bob", value=1.25),
            submit(cy, blocks[cy], "from-cy-"),
        ],
    )
    assert (results[0], type(results[1]), results[2], commits) == (True, Refused, True, 1)
    assert stored(study) == {
        "from-ann": len(blocks[ann]["rows"]),
        "from-cy-": len(blocks[cy]["rows"]),
    }


@pytest.mark.parametrize("fault", [ZeroDivisionError, IntegrityError])
def test_a_job_that_breaks_halfway_is_undone_alone(study, panel, fault):
    ann, bob, cy = panel
    blocks = {rater: rater.claim() for rater in panel}

    def breaks(session):
        submit(bob, blocks[bob], "from-bob")(session)
        if fault is ZeroDivisionError:
            raise fault
        session.add(Rater(name="ann"))  # fails only when it is flushed

    jobs = [submit(ann, blocks[ann], "from-ann"), breaks, submit(cy, blocks[cy], "from-cy-")]
    results, _ = together(study, jobs)
    assert (results[0], type(results[1]), results[2]) == (True, fault, True)
    assert stored(study) == {
        "from-ann": len(blocks[ann]["rows"]),
        "from-cy-": len(blocks[cy]["rows"]),
    }


def test_a_commit_that_fails_confirms_nothing_and_can_be_retried(study, panel):
    jobs = [submit(rater, rater.claim()) for rater in panel]

    def fill_the_disk(session):
        @event.listens_for(session, "before_commit")
        def fail(_session):
            raise OperationalError("COMMIT", None, sqlite3.OperationalError("disk is full"))

    results, _ = together(study, [*jobs, fill_the_disk])
    assert [type(result) for result in results] == [OperationalError] * 4
    assert stored(study) == {}
    assert together(study, jobs) == ([True] * 3, 1)
    assert len(stored(study)) == 3


def test_jobs_of_one_group_see_each_other(study, panel):
    ann = panel[0]
    block = ann.claim()
    first = submit(ann, block, "first-id", value=1)
    jobs = [first, first, submit(ann, block, value=3), submit(ann, block, value=3, item=1)]
    assert together(study, jobs) == ([True] * 4, 1)
    assert len(stored(study)) == 3
    assert {row["score"] for row in helpers.exported(study.folder)} == {"3.0"}
    assert status(study).plans["score"].blocks_complete == 1


def test_claims_of_one_group_never_overfill_a_prompt(study, panel):
    def claim(rater):
        return lambda session: assignment.claim(study, session, rater.id, utcnow()).prompt_id

    (first, second, third, again), commits = together(study, [*map(claim, panel), claim(panel[0])])
    assert first == second == again != third and commits == 1
    assert status(study).plans["score"].blocks_leased == 3


def test_a_browser_that_leaves_does_not_stop_its_rating_or_the_others(study, panel):
    results, _ = together(study, [submit(rater, rater.claim()) for rater in panel], abandoned=[0])
    assert (type(results[0]), *results[1:]) == (asyncio.CancelledError, True, True)
    assert len(stored(study)) == 3


def test_more_jobs_than_one_commit_takes_are_all_done(study, panel):
    block = panel[0].claim()
    results, commits = together(study, [submit(panel[0], block) for _ in range(140)])
    assert (results, commits, len(stored(study))) == ([True] * 140, 2, 140)
