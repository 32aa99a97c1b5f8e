"""What the speed benchmarks share."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

COMMAND = str(Path(sys.executable).parent / "annotate-app")


def app(*arguments) -> str:
    return subprocess.run(
        [COMMAND, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def cost(*command) -> tuple[float, float]:
    """Seconds and peak megabytes of a new process, its start included."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )


@contextmanager
def served(study: Path):
    """A real server on a free loopback port. Yields its address."""
    with subprocess.Popen(
        [COMMAND, "serve", study, "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield re.search(r"(http://\S+)/join/", server.stdout.readline())[1]
        finally:
            server.terminate()
