"""A chat judge with 16 workers beside one, against a loopback server that takes 200 ms a reply.

    python -m benchmarks.workers

Each image is a 512 px PNG with twelve rows. Exits with 1 if 16 workers are not 12 times as fast.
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

PROMPTS, SYSTEMS, DELAY, TARGET = 60, 4, 0.2, 12


def slow_judge(request):
    time.sleep(DELAY)
    return said(rows(request, 2))


def serve(address) -> None:
    """In a process of its own, as a real server is."""
    address.send(Server(slow_judge).url)
    address.recv()


def write_study(root: Path) -> Path:
    rng = np.random.default_rng(0)
    for system in range(SYSTEMS):
        (folder := root / f"source/s{system}").mkdir(parents=True)
        for prompt in range(PROMPTS):
            patches = Image.fromarray(rng.integers(0, 256, (32, 32, 3), dtype=np.uint8))
            patches.resize((512, 512)).save(folder / f"p{prompt}.png", compress_level=1)
    lines = (f"p{prompt},Prompt {prompt},a|b|c|d" for prompt in range(PROMPTS))
    (root / "source/prompts.csv").write_text("\n".join(["id,prompt,checklist", *lines]))
    app("init", root / "study")
    app("import", root / "study", root / "source")
    return root / "study"


def main() -> bool:
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(theirs,), daemon=True).start()
    url, rates = ours.recv(), {}
    with tempfile.TemporaryDirectory() as scratch, StudyFolder(write_study(Path(scratch))) as study:
        prompts = run_records.prompts_of(study)
        for name, workers, chosen in (
            ("warm", 1, prompts[:1]),
            ("one", 1, prompts),
            ("many", 16, prompts),
        ):
            settings = JudgeSettings(endpoint=url, model="m", workers=workers)
            start = time.perf_counter()
            made = judge(study, name, settings, chosen).made
            rates[workers] = made / (time.perf_counter() - start)
    print(f"Images a second: {rates[1]:.1f} with one worker, {rates[16]:.1f} with 16")
    print(f"Ratio: {rates[16] / rates[1]:.1f}")
    return rates[16] >= TARGET * rates[1]


if __name__ == "__main__":
    raise SystemExit(not main())
