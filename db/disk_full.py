"""Recognising a full disk in the errors of the system, the databases and other libraries."""

import errno
import sqlite3

_SYSTEM_CODES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# SQLite reports a quota or a limit on a file's size only as a write that failed.
_SQLITE_CODES = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)
_POSTGRES_CODE = "53100"


def is_disk_full(error: BaseException | None) -> bool:
    """Say whether an error, or one that led to it, means that a disk has no more room."""
    while error is not None:
        if isinstance(error, OSError) and error.errno in _SYSTEM_CODES:
            return True
        if getattr(error, "sqlite_errorcode", None) in _SQLITE_CODES:
            return True
        if getattr(error, "sqlstate", None) == _POSTGRES_CODE:
            return True
        error = error.__cause__ or error.__context__
    return False
