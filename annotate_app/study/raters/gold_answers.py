"""The owner's answers to images that train and test raters."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import delete, select

from annotate_app.db.models import Criterion, Event, GoldAnswer, Prompt
from annotate_app.errors import listing
from annotate_app.formats.options import ReadOptions
from annotate_app.formats.score_checks import distinct
from annotate_app.formats.scores import read_scores
from annotate_app.formats.table_files import read_tables
from annotate_app.records import NOT_SCORED, SCORED, Batch, fold
from annotate_app.study.folder import StudyFolder
from annotate_app.study.importing.context import Context, ImportRules
from annotate_app.study.importing.scores import Rows

USES = ("practice", "qualification", "gold")


@dataclass(frozen=True)
class GoldSummary:
    images: Counter[str]  # by use
    audited: list[str]  # prompts of the audit whose answers raters are shown


def set_gold(study: StudyFolder, path: Path) -> GoldSummary:
    """Replace all gold answers with a table of scores that also has `use` and `feedback`."""
    table, batch, scale = read_tables(path, {}, [])[0], Batch(), study.protocol.scale
    table.require("criterion")
    read_scores(table, ReadOptions(judge="the owner"), batch)
    extras = dict(table.records())
    with study.db.write() as session:
        context = Context(session, study.protocol, ImportRules(), {})
        rows, keyed = Rows(context), []
        for record in (record for record in batch.scores if record.state != NOT_SCORED):
            image_id, file = context.images.get(record.image, (None, None))
            if not file:
                raise record.origin.error(
                    f"the study has no image {record.image}. Import it first."
                )
            row = rows.find(record)
            if session.get_one(Criterion, row).kind == "overall":
                raise record.origin.error("raters give no overall score. Name a row that they see.")
            if record.state == SCORED and not scale.has_point(record.value or 0):
                raise record.origin.error(
                    f"{record.value:g} is not a point of the protocol's scale."
                )
            keyed.append(((image_id, row), record))
        session.execute(delete(GoldAnswer))
        use_of: dict[int | None, str] = {}
        practised = set()
        for (image_id, row), record in distinct(keyed).items():
            more = extras[record.origin]
            use = fold(more.get("use", "")) or use_of.get(image_id, "gold")
            if use not in USES or use_of.setdefault(image_id, use) != use:
                raise record.origin.error(f"each image has one use: {listing(USES)}.")
            practised |= {record.image.prompt} if use == "practice" else set()
            answer = {
                "state": record.state,
                "value": record.value,
                "feedback": more.get("feedback", ""),
            }
            session.add(GoldAnswer(image_id=image_id, criterion_id=row, use=use, **answer))
        session.add(Event(kind="gold_set", details=dict(images := Counter(use_of.values()))))
        audited = select(Prompt.key).where(Prompt.key.in_(practised), Prompt.split == "audit")
        return GoldSummary(images, sorted(session.scalars(audited)))
