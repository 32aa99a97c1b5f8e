"""The queue through which one thread does all of the raters' writes.

Writes that queued up together are committed together. Writers must take turns anyway. Many threads
would only fight over the interpreter, and would each pay for a commit of their own.
"""

import asyncio
import queue
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from annotate_app.db.engine import Database

_MAX_JOBS_PER_COMMIT = 128
_Result = TypeVar("_Result")


class _Job(NamedTuple):
    """A write that waits its turn, and the future that receives its result or its error."""

    work: Callable[[Session], Any]
    outcome: Future[Any]


class WriteQueue:
    """A queue of database writes, which one thread runs and commits in batches."""

    def __init__(self, database: Database, refusals: tuple[type[Exception], ...]) -> None:
        """Make an empty queue that writes to `database`.

        `refusals` are the errors that a job raises without leaving half of its work behind.
        """
        self._database = database
        self._refusals = refusals
        self._waiting: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        self._worker = ThreadPoolExecutor(1, "write-queue")

    async def do(self, work: Callable[[Session], _Result]) -> _Result:
        """Run `work` in a transaction, and return its result only once it is committed."""
        outcome: Future[_Result] = Future()
        outcome.set_running_or_notify_cancel()  # a browser that leaves cannot call it off
        self._waiting.put(_Job(work, outcome))
        self._worker.submit(self._take_waiting)
        return await asyncio.wrap_future(outcome)

    def _take_waiting(self) -> None:
        """Take a batch of the waiting jobs, and commit it. An earlier call may have taken all."""
        jobs: list[_Job] = []
        with suppress(queue.Empty):
            while len(jobs) < _MAX_JOBS_PER_COMMIT:
                jobs.append(self._waiting.get_nowait())
        if jobs:
            self._commit(jobs)

    def _attempt(self, work: Callable[[Session], Any], session: Session) -> Any:
        """Run one job, and return its result or its refusal."""
        try:
            return work(session)
        except self._refusals as refusal:
            return refusal
        finally:
            session.flush()
            session.expunge_all()

    def _commit(self, jobs: list[_Job]) -> None:
        """Run the jobs in one transaction, and then give each its result or its error."""
        try:
            with self._database.write() as session:
                results = [self._attempt(job.work, session) for job in jobs]
        except Exception as error:
            if len(jobs) > 1 and not isinstance(error, OperationalError):
                for job in jobs:  # one job's fault must not fail its neighbours
                    self._commit([job])
                return
            results = [error] * len(jobs)
        for job, result in zip(jobs, results, strict=True):
            if isinstance(result, Exception):
                job.outcome.set_exception(result)
            else:
                job.outcome.set_result(result)
