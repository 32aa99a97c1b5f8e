"""While serving, add new ratings to the tallies. It is done apart from them, so it can fail none."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sqlalchemy.exc import SQLAlchemyError

from annotate_app.study import tallies
from annotate_app.study.folder import Study

EVERY_SECONDS = 60.0
_log = logging.getLogger(__name__)


def _catch_up(study: Study) -> None:
    with study.db.read() as session:
        if not tallies.are_behind(session):
            return
    with study.db.write() as session:
        tallies.catch_up(session)


async def _keep_up(study: Study) -> None:
    while True:
        try:
            await asyncio.to_thread(_catch_up, study)
        except SQLAlchemyError as error:
            _log.warning("Will update the tallies later: %s", getattr(error, "orig", error))
        await asyncio.sleep(EVERY_SECONDS)


@asynccontextmanager
async def tallying(study: Study) -> AsyncIterator[None]:
    task = asyncio.create_task(_keep_up(study))
    try:
        yield
    finally:
        task.cancel()
