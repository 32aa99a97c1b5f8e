"""Small benchmarks, the command line, and raters who work without a browser."""

import csv
import json
import uuid
from datetime import timedelta

from click.testing import CliRunner
from PIL import Image, PngImagePlugin
from sqlalchemy import select

from annotate_app.api.report import study_report
from annotate_app.cli import main
from annotate_app.db import models
from annotate_app.db.models import utcnow
from annotate_app.study.folder import StudyFolder
from annotate_app.study.raters import invites
from annotate_app.study.rating import assignment, page_data
from annotate_app.study.rating.submissions import Submission, record

SYSTEMS = ("kestrel_base", "kestrel_tuned")
JUDGE_REASON = "verdict-of-the-judge"
GENERIC = ("prompt_faithfulness", "image_quality", "ai_naturalness", "composition_and_aesthetics")


def invoke(*arguments):
    """Run a command in this process, and return Click's result."""
    return CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)


def cli(*arguments):
    """Run a command that must succeed, and return its output."""
    result = invoke(*arguments)
    assert result.exit_code == 0, result.output
    return result.output


def refused(*arguments):
    """Run a command that must fail without a traceback, and return its message."""
    result = invoke(*arguments)
    assert result.exit_code != 0, result.output
    assert "Traceback" not in result.output
    return result.stderr


def write(path, text, encoding="utf-8"):
    """Write text to a file exactly as given, making its folder, and return the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def write_lines(path, records):
    """Write records as JSON Lines, and return the path."""
    return write(path, "".join(json.dumps(one) + "\n" for one in records))


def read_lines(path):
    """Return the records of a JSON Lines file."""
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def read_csv(path):
    """Return the rows of a CSV file, as dicts of strings."""
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def paint(path, colour, size=(64, 48), note=""):
    """Write a PNG of one colour with `note` in its metadata, and return the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    info = PngImagePlugin.PngInfo()
    info.add_text("parameters", note)
    Image.new("RGB", size, colour).save(path, pnginfo=info)
    return path


def colour_of(prompt, system):
    """Return the colour of a test image, from which a blind test rater can tell which it is."""
    return (prompt % 256, 10 + 40 * system, 200 + prompt // 256)


def write_benchmark(folder, prompts=4, systems=SYSTEMS, size=(64, 48)):
    """Write a benchmark in SearchGen's layout, with images and a judge's results.

    Odd prompts have a picture and a note; even ones have neither.
    """
    metadata, predictions = [], []
    for index in range(prompts):
        key = f"p{index}"
        record = {
            "bench_id": key,
            "user_prompt": f"Request {index}"
            if index != 2
            else "一面飘扬的红色旗帜 <b>A${6*7}B</b> {{7*7}}",
            "verification_checklist": ["count > 3", "count < 3"],
            "evaluation_rubric": {"shape": {"weight": 0.9, "description": "The right shape."}},
            "subset": ["mini"] if index % 2 else [],
        }
        if index % 2:
            paint(folder / "references" / f"{key}.png", (9, 9, index % 256), note="secret-origin")
            record["visual_reference_slots"] = [
                {"relative_path": f"references/{key}.png", "entity": "A flag"}
            ]
            record["text_knowledge_slots"] = [
                {"entity": "Colours", "reasoning": "Red comes first."}
            ]
        metadata.append(record)
        for number, system in enumerate(systems):
            path = f"images/{system}/{key}.png"
            paint(folder / path, colour_of(index, number), size, note=system)
            predictions.append({"bench_id": key, "generator": system, "image_path": path})
            score = (index + 2 * number) % 7 / 2
            keys = ["checklist:0", "checklist:1", "rubric:shape", *(f"rubric:{g}" for g in GENERIC)]
            result = {
                "success": True,
                "bench_id": key,
                "generator_name": system,
                "scores": dict.fromkeys(keys, score),
                "parsed": {
                    "checklist_scores": [{"score": score, "reason": JUDGE_REASON}],
                    "rubric_scores": {
                        "text_rendering": {"score": "N/A"},
                        "physical_plausibility": {"score": "N/A"},
                    },
                    "visual_reference_evaluation": {"applicable": False},
                },
            }
            write(result_path(folder, system, key), json.dumps(result))
    write_lines(folder / "eval_metadata.jsonl", metadata)
    write_lines(folder / "predictions.jsonl", predictions)
    return folder


def result_path(folder, system, prompt):
    """Return where `write_benchmark` puts the judge's result for one image."""
    return folder / "results" / system / prompt / "augmented_parsed_result_x.json"


def make_study(root, prompts=4, systems=SYSTEMS, **options):
    """Write `root/bench`, import it into a new `root/study`, and return the study's folder."""
    cli("init", root / "study")
    bench = write_benchmark(root / "bench", prompts, systems, **options)
    cli("import", root / "study", bench, "--judge", "vlm")
    return root / "study"


def findings(folder, **options):
    """Return the content of a study's report.json, without writing a report."""
    with StudyFolder(folder) as study:
        return study_report(study, **options).to_dict()


def exported(folder, kind="human"):
    """Export a study's ratings, and return the rows of one kind: human or judge."""
    path = folder.parent / "exported.csv"
    cli("export", folder, "ratings", "--out", path)
    return [row for row in read_csv(path) if row["kind"] == kind]


def contents(folder):
    """Return every table and every stored image's name, to show that a step changed nothing."""
    with StudyFolder(folder) as study, study.db.read() as session:
        tables = {
            name: sorted(map(repr, session.execute(select(table))))
            for name, table in models.Base.metadata.tables.items()
        }
    return tables, sorted(path.name for path in (folder / "images").rglob("*.*"))


class Rater:
    """An invited rater who does what the page does, with a clock that `ahead` moves forward."""

    def __init__(self, study, name, simulated=False):
        self.study = study
        self.name = name
        self.ahead = timedelta()
        self.token = invites.invite(study, [name], simulated=simulated)[name]
        self.id = invites.identify(study, self.token).rater_id

    def claim(self, *have):
        """Return the next block as the page gets it, or None. `have` are blocks already held."""
        with self.study.db.write() as session:
            block = assignment.claim(
                self.study, session, self.id, utcnow() + self.ahead, [b["id"] for b in have]
            )
            if block is None:
                return None
            return page_data.block_view(self.study, session, block)

    def sees(self, item):
        """Return the prompt and system of an item, which a real rater never learns."""
        query = select(models.Prompt.key, models.System.name).select_from(models.Item)
        query = query.join(models.Image, models.Item.image_id == models.Image.id)
        query = query.join(models.Prompt).join(models.System).where(models.Item.token == item["id"])
        with self.study.db.read() as session:
            return tuple(session.execute(query).one())

    def submit(self, block, item, value=2, **more):
        """Answer every scaled row of an item with `value`. `more` sets other submitted fields."""
        answers = {row["id"]: value for row in block["rows"] if row["scale"]}
        fields = {"id": uuid.uuid4().hex, "item": item["id"], "answers": answers, **more}
        with self.study.db.write() as session:
            return record(self.study, session, self.id, Submission(**fields), utcnow() + self.ahead)

    def finish(self, block, score=lambda prompt, system: 2):
        """Submit every item of a block, each with `score(prompt, system)`."""
        for item in block["items"]:
            self.submit(block, item, score(*self.sees(item)))

    def work(self, blocks=None, score=lambda prompt, system: 2):
        """Rate that many blocks, or all there are, and return their prompts in order."""
        done = []
        while len(done) != blocks and (block := self.claim()):
            self.finish(block, score)
            done.append(self.sees(block["items"][0])[0])
        return done


def add_retrievals(study):
    """Store one retrieved passage for each prompt and system."""
    with study.db.write() as session:
        session.add_all(
            models.Reference(
                prompt_id=p,
                system_id=s,
                position=0,
                kind="passage",
                title="",
                text=f"Found by system {s - 1}",
            )
            for p, s in session.execute(
                select(models.Image.prompt_id, models.Image.system_id)
            ).all()
        )


def set_gold(study, uses, score):
    """Give the prompts in `uses` gold answers, with `score(prompt)` on every row."""
    keys = ["checklist:0", "checklist:1", "rubric:shape", *GENERIC]
    lines = [
        f"{p},{s},{key},{score(p)},{use},Look again."
        for p, use in uses.items()
        for s in SYSTEMS
        for key in keys
    ]
    table = "\n".join(["prompt_id,system,criterion,score,use,feedback", *lines])
    return cli("gold", study.folder, write(study.folder.parent / "gold.csv", table))
