"""Writing a file or a folder whole or not at all."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

_PREFIX = ".draft-"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def draft_of(target: Path) -> Iterator[Path]:
    """Yield a path at which to write a file or a folder, then move that to `target` in one step.

    After an error or a crash, `target` is as it was. A file replaces an existing file, and a
    folder replaces only an empty folder. An error also removes the folders made for `target`.
    """
    new_folders = [folder for folder in target.parents if not folder.exists()]
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        # Beside the target, because a rename is one step only within a file system.
        with TemporaryDirectory(dir=target.parent, prefix=_PREFIX) as scratch:
            draft = Path(scratch) / target.name
            yield draft
            if draft.is_file():
                with draft.open("r+b") as stream:
                    os.fsync(stream.fileno())
            elif target.is_dir():
                target.rmdir()
            draft.replace(target)
    except BaseException as error:
        for folder in new_folders:
            with suppress(OSError):
                folder.rmdir()
        if isinstance(error, OSError) and _is_about_the_draft(error):
            error.filename = str(target)  # the name that the user knows
        raise


def _is_about_the_draft(error: OSError) -> bool:
    """Say whether an error came from writing the draft, and not from reading some other file."""
    return error.errno in _NO_ROOM or _PREFIX in str(error.filename)
