"""Stores a small study in this release's format, with what it exports and reports.

Run `python -m tests.stored.make` once for each format that is released, and commit the folder that it makes.
A stored folder is never made again: it stands for the studies that users already have.
"""

import json
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from annotate_app.study.decisions import checklist_edits, disputes
from annotate_app.study.folder import DATABASE_FILE, StudyFolder
from annotate_app.study.raters import invites
from annotate_app.study.storage import migrate
from tests.support.helpers import Rater, add_retrievals, cli, findings, make_study, set_gold, write

HERE = Path(__file__).parent
EXPORTS = (
    *("ratings", "raters", "time", "adjudications"),
    *("checklist-reviews", "compare-reviews", "retrieval-reviews"),
)
SETTINGS = (
    "protocol: searchgen\ntitle: Stored study with simulated raters\nquality: {gold_every: 2}\n"
)
_COUNTS = {"value", "n", "rated", "ratings", "wins", "ties", "losses", "rows", "flags", "share"}


def figures(node, path=""):
    """A report's estimates and counts by path, with intervals for the gains alone.

    Wording and bootstrap draws may change between releases.
    """
    if isinstance(node, dict | list):
        parts = node.items() if isinstance(node, dict) else enumerate(node)
        return {k: v for key, part in parts for k, v in figures(part, f"{path}/{key}").items()}
    wanted = path.rpartition("/")[2] in _COUNTS or path.startswith("/contrasts/")
    is_number = isinstance(node, int | float)
    return {path: node} if wanted and is_number and "/breakdown/" not in path else {}


def answer(rater, block, item, careless=False):
    rng = random.Random(
        f"{rater.name} {block['task']} {block['prompt']} {block['items'].index(item)}"
    )
    if block["task"] != "score":
        choices = 0.0, 1.0, 1.0, 1.0
    elif careless:
        choices = (0.0,)
    else:
        prompt, system = rater.sees(item)
        base = int(prompt[1:]) / 2 + system.endswith("tuned")
        choices = *[base] * 4, *[base + 0.5] * 3, 0.0, "cant_tell"
    answers = {row["id"]: rng.choice(choices) for row in block["rows"] if row["scale"]}
    notes = {row["id"]: "More than 3" for row in block["rows"][:5] if row["key"] == "r"}
    rater.submit(block, item, answers=answers, notes=notes, seconds=rng.randrange(10, 40))


def work(rater, careless=False):
    """Returns the first block."""
    blocks = []
    while block := rater.claim():
        blocks.append(block)
        for item in block["items"]:
            answer(rater, block, item, careless)
    return blocks[0]


def fill(study):
    add_retrievals(study)
    set_gold(study, {"p0": "gold"}, lambda prompt: 0.5)
    for task in ("score", "checklist", "compare", "retrieval"):
        cli("plan", study.folder, "--task", task, "--references", "benchmark")
    names = [f"simulated-{number}" for number in (1, 2, 3)]
    first, careless, third = (Rater(study, name, simulated=True) for name in names)
    block = work(first)
    first.submit(block, block["items"][0], 3, comment="A correction: 再看一遍")
    work(careless, careless=True)
    cli("exclude", study.folder, careless.name, "--reason", "Scored every row zero")
    work(third)
    with study.db.read() as session:
        disputed = disputes.cases(study, session)[0]
    disputes.settle(study, disputed, "2", "A simulated ruling")
    checklist_edits.decide(study, "p1", "checklist:0", "rewrite", "More than 3")
    checklist_edits.decide(study, "p2", "checklist:1", "drop")
    invites.revoke(study, names)


def main():
    target = HERE / f"format-{migrate.revisions()[-1]}"
    if target.exists():
        raise SystemExit(f"{target.name} is already stored.")
    with TemporaryDirectory() as scratch:
        folder = make_study(Path(scratch), size=(8, 8))
        write(folder / "study.yaml", SETTINGS)
        with StudyFolder(folder) as study:
            fill(study)
        expected = Path(scratch) / "expected"
        for what in EXPORTS:
            cli("export", folder, what, "--out", expected / f"{what}.csv")
        write(expected / "figures.json", json.dumps(figures(findings(folder)), indent=0) + "\n")
        with closing(
            sqlite3.connect(folder / DATABASE_FILE)
        ) as raw:  # small pages, for a small file
            raw.executescript("PRAGMA journal_mode=DELETE; PRAGMA page_size=512; VACUUM;")
        for part in (folder, expected):
            shutil.copytree(part, target / part.name)


if __name__ == "__main__":
    main()
