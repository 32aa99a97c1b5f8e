"""Follows docs/tutorial.md as a reader would.

After a change of wording, `python -m tests.docs.tutorial` rewrites each output on the page that no
longer matches. An output that still matches keeps its `...`.
"""

import re
import shlex
import subprocess
import uuid
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx

from tests.docs.pages import ROOT, code_blocks, read
from tests.support.helpers import cli
from tests.support.processes import Server

PAGE = ROOT / "docs" / "tutorial.md"
DEFAULT_ADDRESS = "http://127.0.0.1:7860"
_LINK = re.compile(r"/join/[0-9a-f]+")


class Step(NamedTuple):
    """A block of commands, and the output that the page shows under it."""

    commands: list[str]
    shown: str
    shown_lines: slice  # of the page


def read_steps(text):
    """Pair each `sh` block with the `text` block after it. The page may hold no other blocks."""
    blocks = code_blocks(text)
    steps = []
    for commands, output in zip(blocks[::2], blocks[1::2], strict=True):
        assert (commands.info, output.info) == ("sh", "text"), commands.content
        start, end = output.map
        steps.append(Step(commands.content.splitlines(), output.content, slice(start + 1, end - 1)))
    return steps


def matches(shown, printed):
    """Tell whether this was printed. `...` is any text in a line, or on its own any lines."""
    pattern = ""
    for line in shown.splitlines():
        if line == "...":
            pattern += r"(?:.*\n)*"
        else:
            pattern += ".*".join(map(re.escape, line.split("..."))) + r"\n"
    return re.fullmatch(pattern, printed) is not None


def _rate_one_prompt(link):
    """Open the link and rate the images of the first prompt, with the requests that the page makes."""
    address = link.partition("/join/")[0]
    with httpx.Client(base_url=address, trust_env=False, follow_redirects=True, timeout=60) as web:
        web.get(link).raise_for_status()
        block = web.post("/api/claim", json={}).raise_for_status().json()["block"]
        answers = {row["id"]: 4.0 for row in block["rows"]}
        for item in block["items"]:
            rating = {"id": uuid.uuid4().hex, "item": item["id"], "answers": answers, "seconds": 8}
            web.post("/api/judgments", json=rating).raise_for_status()


def _serve_and_rate(arguments, invite_output):
    """Serve on a free port, rate through the invite, and return what the server said at its start."""
    study, *flags = arguments
    server = Server(Path(study).absolute(), *flags)
    try:
        printed = read(server.log)
        _rate_one_prompt(server.address + _LINK.search(invite_output)[0])
    finally:
        server.kill()
    return printed.replace(server.address, DEFAULT_ADDRESS)


def _run(command, earlier_output):
    program, *arguments = shlex.split(command)
    if program != "annotate-app":
        return subprocess.check_output([program, *arguments], encoding="utf-8")
    if arguments[0] == "serve":
        return _serve_and_rate(arguments[1:], earlier_output)
    return cli(*arguments)


def follow(steps, folder):
    """Run the steps in an empty folder. Return what each printed, with `...` for links' tokens."""
    outputs = []
    with chdir(folder):
        for step in steps:
            earlier = "".join(outputs)
            outputs.append("".join(_run(command, earlier) for command in step.commands))
    without_tokens = [_LINK.sub("/join/...", output) for output in outputs]
    return [re.sub(r" +\n", "\n", output) for output in without_tokens]


def refreshed(text, outputs):
    """Return the page with the real output in each block that does not match it."""
    lines = text.splitlines(keepends=True)
    for step, printed in reversed(list(zip(read_steps(text), outputs, strict=True))):
        if not matches(step.shown, printed):
            lines[step.shown_lines] = [printed]
    return "".join(lines)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        real_outputs = follow(read_steps(read(PAGE)), scratch)
    PAGE.write_text(refreshed(read(PAGE), real_outputs), encoding="utf-8")
