"""Writing a file or a folder whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def draft_of(target: Path) -> Iterator[Path]:
    """Yield a path at which to write a file or a folder, then move that to `target` in one step.

    After an error or a crash, `target` is as it was. A file replaces an existing file, and a
    folder replaces only an empty folder.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    # Beside the target, because a rename is one step only within a file system.
    with TemporaryDirectory(dir=target.parent, prefix=".draft-") as scratch:
        draft = Path(scratch) / target.name
        yield draft
        if draft.is_file():
            with draft.open("r+b") as stream:
                os.fsync(stream.fileno())
        elif target.is_dir():
            target.rmdir()
        draft.replace(target)
