"""Claiming and submitting on a corpus of SearchGen's size beside the demo, and the cost of import.

    python -m benchmarks.scale

The corpus has 20,000 prompts, 280,000 images and a million judgments. Those are written straight
into the database, as the finished blocks of 50 simulated raters, with one answer each. So are a
judge's scores on every row of every image.
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from sqlalchemy import text

from annotate_app.db.models import utcnow
from annotate_app.study.folder import StudyFolder
from annotate_app.study.raters import invites
from annotate_app.study.rating import assignment, page_data
from annotate_app.study.rating.submissions import Submission, record
from benchmarks.common import COMMAND, app, cost
from benchmarks.corpus import write_corpus, write_source

PROMPTS, SYSTEMS, RATERS, FINISHED = 20_000, 14, 4, 17_858
USUAL_PROMPTS, USUAL_FINISHED = 400, 358  # which makes 20,000 judgments
HISTORY = [
    "UPDATE places SET rater_id = id % 50 + 1, block_id = id, free_at = NULL WHERE slot_id <= :finished",
    """INSERT INTO blocks (id, token, task, purpose, slot_id, rater_id, prompt_id, reference_ids,
        criterion_ids, created_at, completed_at)
    SELECT p.id, hex(randomblob(12)), 'score', 'plan', s.id, p.rater_id, s.prompt_id, '[]', '[]',
        datetime(), datetime() FROM places p JOIN slots s ON s.id = p.slot_id WHERE p.block_id""",
    """INSERT INTO items (token, block_id, position, image_id, same_ids)
    SELECT hex(randomblob(12)), b.id, i.system_id, i.id, '[]'
    FROM blocks b JOIN images i USING (prompt_id)""",
    """INSERT INTO judgments (uid, task, rater_id, item_id, image_id, sitting, revision, partial,
        comment, flag, seconds, created_at)
    SELECT i.token, 'score', b.rater_id, i.id, i.image_id, b.id, 1, 0, '', '', 30, datetime()
    FROM items i JOIN blocks b ON b.id = i.block_id""",
    """INSERT INTO answers (judgment_id, criterion_id, question, state, value, note)
    SELECT id, 1, '', 'scored', 2, '' FROM judgments""",
    "INSERT INTO judges (id, name, low, high, details) VALUES (1, 'simulated', 0, 3, '{}')",
    """INSERT INTO judge_scores (judge_id, image_id, criterion_id, state, value, reason)
    SELECT 1, i.id, c.id, 'scored', 2, '' FROM images i
    JOIN criteria c ON c.prompt_id = i.prompt_id OR c.kind = 'generic' AND c.prompt_id IS NULL""",
]


def one_block(study: StudyFolder, rater: int, times: dict[str, list[float]]) -> None:
    """The work of the claim and submit routes."""
    start = time.perf_counter()
    with study.db.write() as session:
        block = assignment.claim(study, session, rater, utcnow())
    with study.db.read() as session:
        view = page_data.block_view(study, session, block)
        assignment.work_ahead(study, session, rater, utcnow())
    times["claim"].append(time.perf_counter() - start)
    for item in view["items"]:
        start, answers = time.perf_counter(), {row["id"]: 2.0 for row in view["rows"]}
        with study.db.write() as session:
            record(
                study,
                session,
                rater,
                Submission(id=item["id"], item=item["id"], answers=answers),
                utcnow(),
            )
        times["submit"].append(time.perf_counter() - start)


def rated_corpus(root: Path, prompts: int, finished: int) -> tuple[Path, str]:
    """Write a corpus with `finished` prompts rated, and return its folder and a rater's token."""
    root.mkdir()
    corpus = write_corpus(root, prompts, SYSTEMS)
    app("plan", corpus, "--prompts", prompts, "--raters", RATERS)
    with StudyFolder(corpus) as study:
        tokens = invites.invite(study, [f"simulated-{n}" for n in range(50)], simulated=True)
        with study.db.write() as session:
            session.execute(text("PRAGMA defer_foreign_keys = ON"))
            session.execute(text("PRAGMA cache_size = -500000"))
            for statement in HISTORY:
                session.execute(text(statement), {"finished": finished})
            print(f"{session.scalar(text('SELECT count(*) FROM judgments')):,} judgments")
    return corpus, tokens["simulated-0"]


def claims(root: Path) -> None:
    app("demo", root / "demo", "--no-serve")
    usual, _ = rated_corpus(root / "usual", USUAL_PROMPTS, USUAL_FINISHED)
    corpus, token = rated_corpus(root / "large", PROMPTS, FINISHED)
    with StudyFolder(root / "demo") as demo, StudyFolder(corpus) as large:
        raters = {
            demo: invites.identify(demo, invites.invite(demo, ["you"])["you"]).rater_id,
            large: invites.identify(large, token).rater_id,
        }
        times = {study: {"claim": [], "submit": []} for study in raters}
        for _ in range(30):
            for study, rater in raters.items():
                one_block(study, rater, times[study])
    for step in ("claim", "submit"):
        small, big = (1000 * median(own[step]) for own in times.values())
        print(
            f"{step}: {small:.1f} ms on the demo, {big:.1f} ms on the corpus, ratio {big / small:.2f}"
        )
    start_ups(root / "demo", usual, corpus)


def start_ups(demo: Path, usual: Path, corpus: Path) -> None:
    """Whole commands, in turns, beside a program that only imports what opening a study takes."""
    commands = {
        "imports alone": [sys.executable, "-c", "import sqlalchemy.orm, pydantic.main"],
        "--help": [COMMAND, "--help"],
        "status, demo": [COMMAND, "status", demo],
        "status, 20,000 judgments": [COMMAND, "status", usual],
        "status, corpus": [COMMAND, "status", corpus],
    }
    rounds = [[cost(*command)[0] for command in commands.values()] for _ in range(7)]
    times = dict(zip(commands, zip(*rounds, strict=True), strict=True))
    for label, own in times.items():
        ratio = median(own) / median(times["imports alone"])
        print(
            f"{label}: {median(own):.2f} s, at most {max(own):.2f}, ratio {ratio:.2f}", flush=True
        )


def imports(root: Path) -> None:
    for prompts in (200, 2000):
        source = write_source(root / f"source{prompts}", prompts, SYSTEMS, distinct=True)
        app("init", study := root / f"study{prompts}")
        seconds, megabytes = cost(COMMAND, "import", study, source)
        print(
            f"import of {prompts * SYSTEMS:,} images: {seconds:.1f} s, {megabytes:.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        claims(Path(scratch))
        imports(Path(scratch))
