"""Unpacking a zip file, within the limits on its size and with every name checked."""

import shutil
import stat
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from annotate_app import limits
from annotate_app.errors import AnnotateError
from annotate_app.formats.paths import visible

_UTF8_FLAG = 0x800  # set on an entry whose name is declared to be UTF-8


def _safe_path(entry: zipfile.ZipInfo, source: Path) -> Path:
    """Return an entry's path inside the zip. Refuse a link, or a path that leads outside."""
    name = entry.filename
    if not entry.flag_bits & _UTF8_FLAG:  # zipfile assumes code page 437, but macOS writes UTF-8
        as_utf8 = name.encode("cp437", "replace").decode("utf-8", "replace")
        if "\ufffd" not in as_utf8:
            name = as_utf8
    written = PureWindowsPath(name)  # takes either slash, and knows drives
    if written.anchor or ".." in written.parts or stat.S_ISLNK(entry.external_attr >> 16):
        raise AnnotateError(
            f"{source}: {name!r} is a link, or lies outside the zip's folder. Zip the files "
            "themselves, from the folder that holds them."
        )
    if len(written.parts) > limits.NESTING:
        raise AnnotateError(f"{source}: folders are nested more than {limits.NESTING} deep.")
    return Path(*written.parts)


def _extract(archive: zipfile.ZipFile, source: Path, target: Path) -> None:
    """Check the zip's size and all of its names, then write its files under `target`."""
    entries = archive.infolist()
    if len(entries) > limits.ZIP_ENTRIES:
        raise AnnotateError(f"{source}: more than {limits.ZIP_ENTRIES:,} files. Split it.")
    size = sum(entry.file_size for entry in entries)  # zipfile reads no more than is declared
    limits.check_size(source, size, limits.UNPACKED_BYTES, "unpacks to")
    if size > shutil.disk_usage(target).free:
        raise AnnotateError(f"{source}: no room to unpack {size // limits.MB:,} MB. Free some.")
    names = [_safe_path(entry, source) for entry in entries]
    for entry, name in zip(entries, names, strict=True):
        if not entry.filename.endswith(("/", "\\")):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(entry) as packed, (target / name).open("xb") as stream:
                shutil.copyfileobj(packed, stream)


def unpack(source: Path, target: Path) -> Path:
    """Unpack a zip into `target`, and return the folder that holds its content.

    Nothing is written unless every name is safe.
    """
    target.mkdir(parents=True)
    try:
        with zipfile.ZipFile(source) as archive:
            _extract(archive, source, target)
    except (FileExistsError, NotADirectoryError) as error:
        name = Path(error.filename).name
        raise AnnotateError(f"{source}: it holds {name!r} twice. Zip the folder again.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        cause = "it is encrypted" if "encrypted" in str(error) else error
        raise AnnotateError(
            f"{source}: the zip cannot be read ({cause}). Make it again, with no password."
        ) from None
    top = visible(target)
    return top[0] if len(top) == 1 and top[0].is_dir() else target
