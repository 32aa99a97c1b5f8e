import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from annotate_app.study.folder import URL_VARIABLE, StudyFolder
from tests.support.helpers import cli, write_benchmark
from tests.support.postgres import Postgres
from tests.support.processes import Server

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _never_the_developers_database():
    os.environ.pop(URL_VARIABLE, None)


@pytest.fixture(scope="session")
def reference():
    """Outside data, which is never committed."""
    if not (folder := os.environ.get("ANNOTATE_REFERENCE_DATA")):
        pytest.skip("ANNOTATE_REFERENCE_DATA does not name the folder of reference data")
    return Path(folder)


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, monkeypatch):
    """Runs a test on both databases. It must come before the fixtures that make a study."""
    if request.param == "postgres":
        monkeypatch.setenv(URL_VARIABLE, request.getfixturevalue("postgres").new_database())
    return request.param


@pytest.fixture
def bench(tmp_path):
    return write_benchmark(tmp_path / "bench")


@pytest.fixture
def empty(tmp_path):
    cli("init", tmp_path / "study")
    return tmp_path / "study"


@pytest.fixture
def folder(empty, bench):
    """A study of four prompts and two systems, with a judge."""
    cli("import", empty, bench, "--judge", "vlm")
    return empty


@pytest.fixture
def study(folder):
    with StudyFolder(folder) as opened:
        yield opened


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """Shared, so tests that change it work on a copy."""
    folder = tmp_path_factory.mktemp("demo") / "study"
    return folder, cli("demo", folder, "--no-serve")


@pytest.fixture
def server():
    """Starts `annotate-app serve` as its own process."""
    started = []

    def start(folder, *flags):
        started.append(Server(folder, *flags))
        return started[-1]

    yield start
    for one in started:
        one.kill()
