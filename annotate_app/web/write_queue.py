"""One thread does all of the raters' writes, and commits those that queued up together.

Writers must take turns anyway. Many threads would only fight over the interpreter, and would each
pay for a commit of their own.
"""

import asyncio
import queue
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from annotate_app.db.engine import Database

_MOST_AT_ONCE = 128
_Result = TypeVar("_Result")
_Job = tuple[Callable[[Session], Any], Future[Any]]


class WriteQueue:
    def __init__(self, database: Database, refusals: tuple[type[Exception], ...]) -> None:
        """`refusals` are the errors that a job raises without leaving half of its work behind."""
        self._database, self._refusals = database, refusals
        self._waiting: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        self._worker = ThreadPoolExecutor(1, "desk")

    async def do(self, work: Callable[[Session], _Result]) -> _Result:
        """Returns only once the work is committed."""
        outcome: Future[_Result] = Future()
        outcome.set_running_or_notify_cancel()  # a browser that leaves cannot call it off
        self._waiting.put((work, outcome))
        self._worker.submit(self._take_waiting)
        return await asyncio.wrap_future(outcome)

    def _take_waiting(self) -> None:
        jobs: list[_Job] = []
        with suppress(queue.Empty):
            while len(jobs) < _MOST_AT_ONCE:
                jobs.append(self._waiting.get_nowait())
        if jobs:
            self._commit(jobs)

    def _attempt(self, work: Callable[[Session], Any], session: Session) -> Any:
        try:
            return work(session)
        except self._refusals as refusal:
            return refusal
        finally:
            session.flush()
            session.expunge_all()

    def _commit(self, jobs: list[_Job]) -> None:
        try:
            with self._database.write() as session:
                results = [self._attempt(work, session) for work, _ in jobs]
        except Exception as error:
            if len(jobs) > 1 and not isinstance(error, OperationalError):
                for job in jobs:  # one job's fault must not fail its neighbours
                    self._commit([job])
                return
            results = [error] * len(jobs)
        for (_, outcome), result in zip(jobs, results, strict=True):
            (outcome.set_exception if isinstance(result, Exception) else outcome.set_result)(result)
