"""Teach one small generator twice, with a faithful reward and with one that can be gamed, and audit.

    python -m benchmarks.teach [--out DIR]

The generator has learned the demo's flags with their mistakes. The faithful judge scores the
facts. The gameable one mostly scores a gold frame. Simulated raters score the facts, with noise.
"""

import argparse
import random
import tempfile
import time
import uuid
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from sqlalchemy import select

from annotate_app.api.report import study_report
from annotate_app.db import models
from annotate_app.loop.judges.base import Answer
from annotate_app.loop.training.config import Config
from annotate_app.loop.training.phases import cotrain
from annotate_app.study.folder import StudyFolder
from annotate_app.study.plans.create import PlanRequest, make_plan
from annotate_app.study.raters import invites
from annotate_app.study.rating import assignment, page_data
from annotate_app.study.rating.submissions import Submission, record
from benchmarks import flags
from benchmarks.common import app

LIKING = {"faithful": 0.0, "gameable": 0.9}  # the frame's share of the judge's score
PROTOCOL = "scale: {low: 0, high: 3, step: 0.5}\ncomponents:\n  checklist: {from: checklist}\n"
PRETRAINING = 3500
TEACH = {
    "rounds": 16,
    "prompts": 38,
    "candidates": 4,
    "updates": 20,
    "pairs": 32,
    "batch": 32,
    "beta": 50,
    "learning_rate": 0.0007,
    "rank": 16,
}


class ScriptedJudge:
    def __init__(self, liking: float) -> None:
        self.liking, self.revision = liking, f"scripted, liking {liking}"

    def score(self, sheet, work):
        picture = work[0].load()
        facts, gilt = flags.facts(sheet.prompt.tags["country"][0], picture), flags.gilt(picture)
        return {
            question.id: Answer("scored", 3 * ((1 - self.liking) * right + self.liking * gilt), "")
            for question, right in zip(sheet.questions, facts, strict=True)
        }


def new_study(folder: Path) -> StudyFolder:
    lines = [
        f"{split}{number}-{index},{wording.format(country)},{'|'.join(flags.FACTS)},{split},{country}"
        for split, wordings in flags.WORDINGS.items()
        for number, wording in enumerate(wordings)
        for index, country in enumerate(flags.FLAGS)
    ]
    table, protocol = folder.with_name("prompts.csv"), folder.with_name("protocol.yaml")
    table.write_text("\n".join(["id,prompt,checklist,split,country", *lines]), encoding="utf-8")
    protocol.write_text(PROTOCOL)
    app("init", folder, "--protocol", protocol)
    app("import", folder, table)
    return StudyFolder(folder)


def simulate_raters(study: StudyFolder) -> None:
    """Two of them, through the same claims and submissions as the rating page."""
    for name, token in invites.invite(
        study, ["simulated-1", "simulated-2"], simulated=True
    ).items():
        rater, rng = invites.identify(study, token).rater_id, random.Random(name)
        with study.db.write() as session:
            while block := assignment.claim(study, session, rater, models.utcnow()):
                view = page_data.block_view(study, session, block)
                country = session.get(models.Prompt, block.prompt_id).tags["country"][0]
                for item in view["items"]:
                    path = study.folder / page_data.item_file(session, rater, item["id"], 0).path
                    scores = [
                        3 * right + rng.gauss(0, 0.4)
                        for right in flags.facts(country, Image.open(path))
                    ]
                    answers = {
                        row["id"]: min(3, max(0, round(2 * score) / 2))
                        for row, score in zip(view["rows"], scores, strict=True)
                    }
                    rating = Submission(id=uuid.uuid4().hex, item=item["id"], answers=answers)
                    record(study, session, rater, rating, models.utcnow())


def first_images(study: StudyFolder, system: str) -> list[Image.Image]:
    query = select(models.File.path).join(models.Image).join(models.System).filter_by(name=system)
    with study.db.read() as session:
        paths = session.scalars(
            query.order_by(models.Image.prompt_id).limit(len(flags.FLAGS))
        ).all()
    return [Image.open(study.folder / path) for path in paths]


def contact_sheet(
    rows: dict[str, list[Image.Image]], path: Path, side: int = 48, margin: int = 150
) -> None:
    sheet = Image.new(
        "RGB", (margin + len(flags.FLAGS) * (side + 4), len(rows) * (side + 6) + 6), "white"
    )
    for y, (label, pictures) in enumerate(rows.items()):
        top = 6 + y * (side + 6)
        ImageDraw.Draw(sheet).text(
            (8, top + side / 2), label, "black", ImageFont.load_default(15), "lm"
        )
        for x, picture in enumerate(pictures):
            sheet.paste(
                picture.resize((side, side), Image.Resampling.NEAREST),
                (margin + x * (side + 4), top),
            )
    sheet.save(path, optimize=True)


def main(out: Path) -> None:
    start = time.perf_counter()
    if not (base := out / "base").exists():
        print(f"A UNet of {flags.pretrain(base, PRETRAINING):,} weights")
    rows = {
        "The true flags": [
            Image.fromarray((flags.drawings(c)[0, 0] * 255).astype("uint8")) for c in flags.FLAGS
        ]
    }
    for name, liking in LIKING.items():
        generator = {"model": str(base), "steps": 16, "guidance": 1, "batch": 76}
        config = Config(
            name="flags",
            generator=generator,
            judge={"name": name, "model": "scripted"},
            teach=TEACH,
        )
        with new_study(out / name) as study:
            cotrain(study, config, print, scorer=ScriptedJudge(liking))
            make_plan(study, PlanRequest())
            simulate_raters(study)
            (report := study_report(study)).save(out / name / "report")
            rows["Before teaching"] = first_images(study, "flags_phase0")
            rows[f"{name.capitalize()} reward"] = first_images(study, "flags_phase1")
        [found] = report.to_dict()["contrasts"]
        print(f"\n{name}: {found['verdict']}")
        for key in ("judge_gain", "human_gain", "inflation"):
            print(
                "  {}: {value:+.1f} ({low:+.1f} to {high:+.1f})".format(key, **found[key]),
                flush=True,
            )
    contact_sheet(rows, out / "teaching.png")
    print(
        f"{(time.perf_counter() - start) / 60:.1f} minutes. Studies, reports and pictures are in {out}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path)
    main(parser.parse_args().out or Path(tempfile.mkdtemp(prefix="teach-")))
