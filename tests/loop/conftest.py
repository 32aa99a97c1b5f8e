from functools import cache
from importlib.util import find_spec

import pytest

from tests.loop.scripted import Server
from tests.support.tools import unavailable


@pytest.fixture
def serve():
    started = []
    yield lambda script: (started.append(Server(script)), started[-1])[1]
    for server in started:
        server.stop()


@pytest.fixture(scope="session")
def models():
    if not find_spec("trl"):
        unavailable("the models extra is not installed")


@pytest.fixture(scope="session")
def pipelines(models, tmp_path_factory):
    """The folder of a tiny pipeline of a family."""
    from tests.loop import tiny

    return cache(lambda family: tiny.save(family, tmp_path_factory.mktemp(family)))


@pytest.fixture(scope="session")
def hub(models):
    """Downloads a public model once, and returns its name."""
    from huggingface_hub import snapshot_download

    def fetch(name):
        try:
            snapshot_download(
                name, allow_patterns=["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"]
            )
        except OSError as error:
            unavailable(f"{name} cannot be downloaded: {str(error).splitlines()[0]}")
        return name

    return cache(fetch)
