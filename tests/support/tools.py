"""Outside programs and data that some tests need."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.kinds import fail_if_quick


def unavailable(why):
    """Skip the test. Fail it where the tools are promised, since a skip would hide a gap."""
    if os.environ.get("ANNOTATE_REQUIRE_TOOLS"):
        pytest.fail(why)
    pytest.skip(why)


def program(*names):
    """Return the path of the first of these programs that is installed, or skip the test."""
    fail_if_quick(names[0])
    for name in names:
        if found := shutil.which(name):
            return found
    return unavailable(f"{names[0]} is not on PATH")


def postgres_programs():
    """Return the folder of PostgreSQL's programs, which Debian keeps off PATH."""
    fail_if_quick("PostgreSQL")
    from_debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if from_debian:
        return from_debian[-1].parent
    return Path(program("initdb")).resolve().parent
