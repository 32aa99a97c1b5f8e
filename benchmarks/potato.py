"""Drives Potato (`pip install potato-annotation`), the fastest peer, through the same job."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page

IMAGE = "img[src*='/system']"
SUBMIT = "ArrowRight"


def _configure(root: Path, images: list[Path], checklist: list[str], generic: list[str]) -> None:
    references = {name: f"/media/references/{name}.png" for name in "ab"}
    items = [
        {
            "id": str(number),
            "prompt": f"Prompt {number}",
            "image": f"/{path.relative_to(root)}",
            "checklist": checklist,
            **references,
        }
        for number, path in enumerate(images)
    ]
    (root / "items.json").write_text("\n".join(map(json.dumps, items)))
    grid = {
        "annotation_type": "multirate",
        "labels": [f"{half / 2:g}" for half in range(7)],
        "label_requirement": {"required": True},
    }
    pictures = [
        {"key": key, "type": "image", "display_options": {"max_width": width, "zoomable": False}}
        for key, width in (("image", 520), ("a", 200), ("b", 200))
    ]
    config = {
        "annotation_task_name": "Benchmark",
        "host": "127.0.0.1",
        "task_dir": ".",
        "output_annotation_dir": "annotations",
        "data_files": ["items.json"],
        "media_directory": "media",
        "item_properties": {"id_key": "id", "text_key": "prompt"},
        "require_password": False,
        "user_config": {"allow_all_users": True},
        "instance_display": {
            "layout": {"direction": "horizontal"},
            "fields": [{"key": "prompt", "type": "text"}, *pictures],
        },
        "annotation_schemes": [
            grid
            | {"name": "checklist", "description": "Checklist", "options_from_data": "checklist"},
            grid | {"name": "generic", "description": "In general", "options": generic},
        ],
    }
    (root / "potato.yaml").write_text(json.dumps(config))


@contextmanager
def served(command: str, root: Path, images: list[Path], checklist: list[str], generic: list[str]):
    _configure(root, images, checklist, generic)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = [command, "start", "potato.yaml", "-p", str(port)]
    with subprocess.Popen(
        arguments, cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            for _ in range(120):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def log_in(page: Page, address: str) -> None:
    page.goto(address)
    name = page.locator("input[name=email]:visible").first
    name.fill("benchmark")
    name.press("Enter")


def fill(page: Page) -> None:
    page.wait_for_selector(IMAGE)
    page.wait_for_selector("input[type=radio][value='2']")
    page.locator("input[type=radio][value='2']").evaluate_all(
        "radios => radios.forEach((r) => r.click())"
    )
    page.evaluate("document.activeElement.blur()")
    page.wait_for_timeout(700)  # lets its delayed save finish, so that it is not timed
