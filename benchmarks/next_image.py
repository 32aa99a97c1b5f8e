"""From the submit key to the first frame with the next 1024 px image, in headless Chromium.

    python -m benchmarks.next_image [--images N] [--potato PATH_TO_ITS_COMMAND]

Nine rows and two references per image. Exits with 1 if the 95th percentile is over 60 ms.
"""

import argparse
import json
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks import potato
from benchmarks.common import app, served

LIMIT_MS = 60
SYSTEMS = 3
TURNS = 50
VIEWPORT = {"width": 1440, "height": 900}
THINK_MS = 300  # between filling the rows and submitting: far quicker than any person
CHECKLIST = [f"Checklist item {number}" for number in range(1, 6)]
GENERIC = ["Faithfulness", "Aesthetics", "Artifacts", "Text"]

# The clock is kept in sessionStorage, so that it also works for a peer that loads a new page.
# A frame counts once it has been painted: the message posted from its callback runs after that.
CLOCK = """
const now = () => performance.timeOrigin + performance.now();
const shown = () => document.querySelector(SELECTOR);
function watch() {
  const started = JSON.parse(sessionStorage.started ?? "null"), image = shown();
  if (!started) return;
  if (!image?.complete || !image.naturalWidth || image.src === started.src || !image.clientWidth) {
    return requestAnimationFrame(watch);
  }
  const channel = new MessageChannel();
  channel.port1.onmessage = () => {
    sessionStorage.removeItem("started");
    sessionStorage.took = now() - started.at;
  };
  channel.port2.postMessage(0);
}
addEventListener("keydown", (event) => {
  if (event.key !== KEY) return;
  sessionStorage.removeItem("took");
  const at = performance.timeOrigin + event.timeStamp;
  sessionStorage.started = JSON.stringify({ at, src: shown()?.src });
  requestAnimationFrame(watch);
}, true);
requestAnimationFrame(watch);
"""


def start_clock(page: Page, selector: str, key: str) -> None:
    page.add_init_script(
        CLOCK.replace("SELECTOR", json.dumps(selector)).replace("KEY", json.dumps(key))
    )


def timed_press(page: Page, key: str) -> float:
    page.wait_for_timeout(THINK_MS)
    page.keyboard.press(key)
    return float(page.wait_for_function("sessionStorage.took", polling=100).json_value())


def write_images(folder: Path, prompts: int) -> list[Path]:
    """Smooth colour with grain, which weighs about as much as a generated picture: 2 MB."""
    grain = np.random.default_rng(0).integers(-5, 6, (1024, 1024, 3))

    def write(number: int, path: Path) -> None:
        coarse = np.random.default_rng(number).integers(20, 235, (8, 8, 3), dtype=np.uint8)
        smooth = Image.fromarray(coarse).resize((1024, 1024), Image.Resampling.BILINEAR)
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray((smooth + grain).astype(np.uint8)).save(path, compress_level=1)

    images = [folder / f"system{s}" / f"p{p}.png" for p in range(prompts) for s in range(SYSTEMS)]
    every = [*images, folder / "references/a.png", folder / "references/b.png"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(write, range(len(every)), every))
    return images


def make_study(root: Path, prompts: int) -> Path:
    rows = "".join(
        f"p{p},Prompt {p},{'|'.join(CHECKLIST)},references/a.png|references/b.png\n"
        for p in range(prompts)
    )
    (root / "media/prompts.csv").write_text("id,prompt,checklist,references\n" + rows)
    components = {"checklist": {"from": "checklist"}} | {
        name: {"question": name} for name in GENERIC
    }
    protocol = {"scale": {"low": 0, "high": 3, "step": 0.5}, "components": components}
    (root / "protocol.yaml").write_text(json.dumps(protocol))
    app("init", study := root / "study", "--protocol", root / "protocol.yaml")
    app("import", study, root / "media", "--link")
    app("plan", study, "--prompts", prompts)
    return study


def join(browser: Browser, study: Path, address: str, rater: str) -> Page:
    page = browser.new_page(viewport=VIEWPORT)
    start_clock(page, "[data-testid=image]", "Enter")
    page.goto(app("invite", study, rater, "--base-url", address).split()[-1])
    page.get_by_role("button", name="Start").click()
    page.wait_for_selector("[data-testid=image][data-state=ready]")
    return page


def rate(page: Page) -> float:
    page.keyboard.type("0q1w2e312")
    return timed_press(page, "Enter")


def measure(page: Page, images: int) -> tuple[list[float], list[str]]:
    """Each image's time, and the page's memory early and late."""
    devtools, times, memory = page.context.new_cdp_session(page), [], []
    for number in range(1, images + 1):
        times.append(rate(page))
        if number in (min(250, images // 2), images):
            devtools.send("HeapProfiler.collectGarbage")
            heap = devtools.send("Runtime.getHeapUsage")["usedSize"] / 2**20
            nodes = devtools.send("Memory.getDOMCounters")["nodes"]
            memory.append(f"{heap:.1f} MB and {nodes} nodes at image {number}")
    return times, memory


def compare_ages(old: Page, new: Page) -> str:
    """In turns, since the machine's speed drifts more over a run than the page's does."""
    late, early = np.median([(rate(old), rate(new)) for _ in range(TURNS)], axis=0)
    return f"its next {TURNS}: {late:.0f} ms; a new page's first {TURNS}, in turns: {early:.0f} ms"


def measure_potato(page: Page, command: str, root: Path, images: list[Path]) -> list[float]:
    start_clock(page, potato.IMAGE, potato.SUBMIT)
    with potato.served(command, root, images, CHECKLIST, GENERIC) as address:
        potato.log_in(page, address)
        times = []
        for _ in images[1:]:
            potato.fill(page)
            times.append(timed_press(page, potato.SUBMIT))
    return times


def describe(name: str, times: list[float]) -> None:
    print("{}: median {:.0f} ms, p95 {:.0f} ms".format(name, *np.percentile(times, [50, 95])))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=100)
    parser.add_argument("--potato")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        root, prompts = Path(scratch), (options.images + TURNS) // SYSTEMS + 1
        images = write_images(root / "media", prompts)
        study = make_study(root, prompts)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with served(study) as address:
            page = join(browser, study, address, "simulated-1")
            ours, memory = measure(page, options.images)
            ages = compare_ages(page, join(browser, study, address, "simulated-2"))
            for context in browser.contexts:
                context.close()
        describe("annotate-app", ours)
        print(f"  {ages}\n  page memory: {'; '.join(memory)}")
        if options.potato:
            theirs = measure_potato(
                browser.new_page(viewport=VIEWPORT), options.potato, root, images[:31]
            )
            describe("Potato", theirs)
            print(f"Ratio of medians: {np.median(theirs) / np.median(ours):.1f}")
    return int(np.percentile(ours, 95) > LIMIT_MS)


if __name__ == "__main__":
    raise SystemExit(main())
