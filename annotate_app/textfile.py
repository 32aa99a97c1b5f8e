"""Decoding a file's bytes into text."""

from pathlib import Path

from annotate_app import limits
from annotate_app.errors import AnnotateError

WINDOWS = "windows-1252"


def decode(path: Path, most: int) -> tuple[str, str]:
    """Return a file's text and its encoding. Refuse a file of more than `most` bytes.

    The encoding is that of the byte-order mark, or else UTF-8, or else Windows-1252. The order is
    fixed because statistical detectors misread short files, UTF-8 ones included.
    """
    limits.check_size(path, path.stat().st_size, most)
    content = path.read_bytes()
    if not content:  # UnicodeDammit takes an empty result for a failure to decode
        return "", "utf-8"
    from bs4 import UnicodeDammit  # here, because it would slow every command's start

    decoded = UnicodeDammit(content, user_encodings=["utf-8", WINDOWS])
    encoding = decoded.original_encoding or ""
    if decoded.contains_replacement_characters or not encoding.startswith(("utf-", WINDOWS)):
        raise AnnotateError(
            f"{path}: its encoding is not UTF-8, UTF-16 or Windows-1252. Save it as UTF-8."
        )
    return decoded.unicode_markup or "", encoding
