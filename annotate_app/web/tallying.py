"""While serving, add new ratings to the tallies. It is done apart from them, so it can fail none."""

import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sqlalchemy.exc import SQLAlchemyError

from annotate_app.study import tallies
from annotate_app.study.folder import StudyFolder

EVERY_SECONDS = 60.0
_log = logging.getLogger(__name__)


def _catch_up(study: StudyFolder) -> None:
    with study.db.read() as session:
        if not tallies.are_behind(session):
            return
    with study.db.write() as session:
        tallies.catch_up(session)


def _keep_up(study: StudyFolder, stopped: threading.Event) -> None:
    while not stopped.is_set():
        try:
            _catch_up(study)
        except SQLAlchemyError as error:
            _log.warning("Will update the tallies later: %s", getattr(error, "orig", error))
        stopped.wait(EVERY_SECONDS)


@asynccontextmanager
async def tallying(study: StudyFolder) -> AsyncIterator[None]:
    """The thread is a daemon, so that its wait for a long import does not hold up Ctrl+C."""
    stopped = threading.Event()
    threading.Thread(target=_keep_up, args=(study, stopped), name="tallies", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
