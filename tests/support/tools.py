"""Outside programs and data that some tests need."""

import os
import shutil
from pathlib import Path

import pytest


def unavailable(why):
    """Skip, except where the tools are promised: there a skip would hide a gap."""
    if os.environ.get("ANNOTATE_REQUIRE_TOOLS"):
        pytest.fail(why)
    pytest.skip(why)


def program(*names):
    for name in names:
        if found := shutil.which(name):
            return found
    return unavailable(f"{names[0]} is not on PATH")


def postgres_programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return (debian[-1] if debian else Path(program("initdb")).resolve()).parent
