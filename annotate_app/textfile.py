"""A file's bytes as text."""

from pathlib import Path

from bs4 import UnicodeDammit

from annotate_app import limits
from annotate_app.errors import AnnotateError

WINDOWS = "windows-1252"


def decode(path: Path, most: int) -> tuple[str, str]:
    """The text and its encoding: that of its byte-order mark, else UTF-8, else Windows-1252.

    The order is fixed because statistical detectors misread short files, UTF-8 ones included.
    """
    limits.check_size(path, path.stat().st_size, most)
    found = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", WINDOWS])
    encoding = found.original_encoding or ""
    if found.contains_replacement_characters or not encoding.startswith(("utf-", WINDOWS)):
        raise AnnotateError(
            f"{path}: its encoding is not UTF-8, UTF-16 or Windows-1252. Save it as UTF-8."
        )
    return found.unicode_markup or "", encoding
