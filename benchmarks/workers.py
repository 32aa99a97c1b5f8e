"""Compare a chat judge's speed with 16 workers and with one, on a server that takes 200 ms a reply.

    python -m benchmarks.workers

The server is scripted, and on the loopback address. Each image is a 512 px PNG with twelve rows.
Exits with 1 if 16 workers are not 12 times as fast.
"""

import multiprocessing
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from annotate_app.loop import run_records
from annotate_app.loop.judges.run import judge
from annotate_app.loop.settings import JudgeSettings
from annotate_app.study.folder import StudyFolder
from benchmarks.common import app
from tests.loop.scripted import Server, rows, said

PROMPTS = 60
SYSTEMS = 4
REPLY_SECONDS = 0.2
TARGET_RATIO = 12


def slow_judge(request):
    """Give every row a score of 2, after a delay."""
    time.sleep(REPLY_SECONDS)
    return said(rows(request, 2))


def serve(pipe) -> None:
    """Start the server, and send its URL. This runs in its own process, as a real server does."""
    pipe.send(Server(slow_judge).url)
    pipe.recv()  # nothing comes, so this serves until the benchmark ends


def write_study(root: Path) -> Path:
    """Make a study of random images, and return its folder."""
    rng = np.random.default_rng(0)
    for system in range(SYSTEMS):
        folder = root / f"source/s{system}"
        folder.mkdir(parents=True)
        for prompt in range(PROMPTS):
            patches = Image.fromarray(rng.integers(0, 256, (32, 32, 3), dtype=np.uint8))
            patches.resize((512, 512)).save(folder / f"p{prompt}.png", compress_level=1)
    lines = (f"p{prompt},Prompt {prompt},a|b|c|d" for prompt in range(PROMPTS))
    (root / "source/prompts.csv").write_text("\n".join(["id,prompt,checklist", *lines]))
    app("init", root / "study")
    app("import", root / "study", root / "source")
    return root / "study"


def images_a_second(study: StudyFolder, url: str, name: str, workers: int, prompts) -> float:
    """Judge these prompts' images under a new judge's name, and return the rate."""
    settings = JudgeSettings(endpoint=url, model="m", workers=workers)
    start = time.perf_counter()
    outcome = judge(study, name, settings, prompts)
    return outcome.made / (time.perf_counter() - start)


def main() -> bool:
    """Print both rates, and return True if their ratio meets the target."""
    our_end, server_end = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(server_end,), daemon=True).start()
    url = our_end.recv()
    with tempfile.TemporaryDirectory() as scratch, StudyFolder(write_study(Path(scratch))) as study:
        prompts = run_records.prompts_of(study)
        images_a_second(study, url, "warm", 1, prompts[:1])  # keeps imports out of the timing
        with_one = images_a_second(study, url, "one", 1, prompts)
        with_many = images_a_second(study, url, "many", 16, prompts)
    print(f"Images a second: {with_one:.1f} with one worker, {with_many:.1f} with 16")
    print(f"Ratio: {with_many / with_one:.1f}")
    return with_many >= TARGET_RATIO * with_one


if __name__ == "__main__":
    raise SystemExit(0 if main() else 1)
