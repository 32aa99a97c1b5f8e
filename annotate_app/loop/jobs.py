"""Working through a step's jobs: a few at a time, each stored as soon as it is done."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from importlib.util import find_spec
from itertools import islice
from typing import TypeVar

from annotate_app.errors import AnnotateError, count, listing
from annotate_app.formats.options import Progress

_EXTRA = ("torch", "diffusers", "transformers", "accelerate", "peft", "trl")
_PATIENCE = 20  # jobs in a row that a server may leave unanswered
_REASONS = 20  # that are printed; the study keeps them all
_Job = TypeVar("_Job")
_Result = TypeVar("_Result")


class Failure(Exception):
    """One job gave nothing usable. The message is stored as the reason."""


class Unanswered(Failure):
    """A server was down, slow or busy, even after retries."""


@dataclass
class Outcome:
    wanted: int = 0  # that were missing at the start
    present: int = 0
    made: int = 0
    calls: int = 0  # to a model, as counted before the start
    failed: dict[str, str] = field(default_factory=dict)  # what, why
    notes: list[str] = field(default_factory=list)

    def lines(self, verb: str, noun: str, *, dry_run: bool = False) -> Iterator[str]:
        before = f"; {self.present:,} done before" * bool(self.present)
        if dry_run:
            calls = f", in {count(self.calls, 'call')}" * bool(self.calls)
            yield f"Dry run: {count(self.wanted, noun)} to do{calls}{before}."
        else:
            yield f"{verb} {count(self.made, noun)}{before}."
        for why in list(dict.fromkeys(self.failed.values()))[:_REASONS]:
            yield f"Failed on {listing(what for what, own in self.failed.items() if own == why)}: {why}"
        if self.failed:
            yield f"{count(len(self.failed), noun)} failed. The same command tries only those again."
        yield from (f"Note: {note}" for note in self.notes)


def require_models(what: str) -> None:
    if not all(map(find_spec, _EXTRA)):
        raise AnnotateError(
            f'{what} needs the models extra. In the checkout, run: pip install ".[models]"'
        )


def _attempt(work: Callable[[_Job], _Result], job: _Job) -> _Result | Failure:
    try:
        return work(job)
    except Failure as failure:
        return failure


def _in_threads(
    jobs: Sequence[_Job], work: Callable[[_Job], _Result], workers: int
) -> Iterator[tuple[_Job, _Result | Failure]]:
    """An error starts no more jobs, and is raised once the replies already paid for are in."""
    waiting, error = iter(jobs), None
    running: dict[Future[_Result | Failure], _Job] = {}
    pool = ThreadPoolExecutor(workers)
    try:
        while True:
            for job in islice(waiting, 0 if error else 2 * workers - len(running)):
                running[pool.submit(_attempt, work, job)] = job
            if not running:
                break
            for done in wait(running, return_when=FIRST_COMPLETED).done:
                job = running.pop(done)
                if done.exception():
                    error = error or done.exception()
                    running = {one: own for one, own in running.items() if not one.cancel()}
                else:
                    yield job, done.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if error:
        raise error


def work_through(
    jobs: Sequence[_Job],
    work: Callable[[_Job], _Result],
    workers: int,
    progress: Progress,
    label: str,
) -> Iterator[tuple[_Job, _Result | Failure]]:
    """Each job with its result, as they finish. It stops when a server has plainly gone."""
    if workers > 1:
        results = _in_threads(jobs, work, workers)
    else:
        results = ((job, _attempt(work, job)) for job in jobs)
    unanswered = 0
    for _, (job, result) in zip(progress(jobs, label), results, strict=True):
        yield job, result
        unanswered = unanswered + 1 if isinstance(result, Unanswered) else 0
        if unanswered >= max(_PATIENCE, 2 * workers):
            raise AnnotateError(
                f"Stopped after {unanswered} failures in a row: {result}. What was done is kept. "
                "Run the same command again once the server answers."
            )
