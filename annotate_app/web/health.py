"""The check behind `/health`: whether a rating could be stored now."""

import asyncio
import threading
import time
from concurrent.futures import Future

from sqlalchemy import select

from annotate_app.db.models import File
from annotate_app.db.trial_write import try_writing
from annotate_app.study.folder import StudyFolder

_PAUSE_SECONDS = 0.2  # between checks, so that they never crowd out the raters' writes
_PATIENCE_SECONDS = 5


class Health:
    """The health of a study's storage. Requests that arrive together share one check."""

    def __init__(self, study: StudyFolder) -> None:
        self._study = study
        self._check: Future[str | None] | None = None
        self._next_start = 0.0

    async def problem(self) -> str | None:
        """Return what keeps raters from working, or None if nothing does."""
        if self._check is None or self._check.done():
            self._check = Future()
            # A daemon thread, so that the server can stop while a check waits for an import.
            threading.Thread(target=self._run_check, args=[self._check], daemon=True).start()
        check = asyncio.wrap_future(self._check)
        await asyncio.wait([check], timeout=_PATIENCE_SECONDS)
        if not check.done():
            return f"The database took no write for {_PATIENCE_SECONDS} seconds."
        return check.result()

    def _run_check(self, outcome: Future[str | None]) -> None:
        """Wait until the pause after the last check is over, and give `outcome` any problem."""
        time.sleep(max(0, self._next_start - time.monotonic()))
        try:
            problem = self._find_problem()
        except Exception as error:  # whatever fails here would also fail for a rating
            problem = str(getattr(error, "orig", error))
        self._next_start = time.monotonic() + _PAUSE_SECONDS
        outcome.set_result(problem)

    def _find_problem(self) -> str | None:
        """Try a write, and look for the database's file and the image folder."""
        database = self._study.db
        if self._study.read_only:
            return "The study is read-only."
        if database.file and not database.file.exists():
            return "The database's file is gone."  # as after `move`
        try_writing(database)
        with database.read() as session:
            stored_image = session.scalar(
                select(File.path).where(File.path.startswith("images/")).limit(1)
            )
        if stored_image and not (self._study.folder / "images").is_dir():
            return "The image folder is gone."
        return None
