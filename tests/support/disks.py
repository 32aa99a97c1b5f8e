"""Folders that really are read-only, and disks that really are full."""

import ctypes
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

_CAPABILITY_VERSION = 0x20080522


def files_of(folder):
    """Return the bytes of every file in a folder, and None for each folder in it, by path."""
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


@contextmanager
def write_protected(*paths):
    """Take the permission to write away from these paths, and give it back afterwards."""
    modes = {path: path.stat().st_mode for path in paths}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


def _give_up_privileges():
    """Make file permissions apply to this thread, if it runs as root. Other threads stay root."""
    if os.geteuid() == 0:
        header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0)
        no_capabilities = (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(header, no_capabilities) == 0


def unprivileged(function, *arguments):
    """Call a function in a thread to which file permissions apply, and return its result."""
    with ThreadPoolExecutor(1, initializer=_give_up_privileges) as thread:
        return thread.submit(function, *arguments).result()


@contextmanager
def small_disk(folder):
    """Mount a file system of 8 MB at `folder`. Skip the test if this user may not."""
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]
    if subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("needs the permission to mount a tmpfs")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk, leaving=0):
    """Fill a small disk but for `leaving` bytes, and return the file that fills it."""
    filler = disk / "filler"
    with filler.open("wb", buffering=0) as stream, suppress(OSError):
        for _ in range(256):
            stream.write(bytes(64 * 1024))
    os.truncate(filler, filler.stat().st_size - leaving)
    return filler
