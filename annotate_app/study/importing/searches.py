"""What a system made of a prompt before drawing: its rewrite, and the references it retrieved."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import select

from annotate_app.db.models import Image, Reference, Slot
from annotate_app.records import SearchRecord
from annotate_app.study.importing.context import Context
from annotate_app.study.importing.references import Wanted, replace_references


def _same(stored: Sequence[Reference], wanted: Wanted) -> bool:
    """Files name the same pictures with more or less detail, so only the content counts."""
    return len(stored) == len(wanted) and all(
        (old.kind, old.text) == (new.kind, new.text)
        and (sha256 is None or old.file_sha256 in (None, sha256))
        for old, (new, sha256) in zip(stored, wanted, strict=True)
    )


def _in_use(context: Context) -> set[int | None]:
    planned = {id_ for ids in context.session.scalars(select(Slot.reference_ids)) for id_ in ids}
    reviewed = (
        s["reference_id"] for slot in context.session.scalars(select(Slot.screens)) for s in slot
    )
    return {*planned, *reviewed}


def _store(
    context: Context, record: SearchRecord, stored: list[Reference], used: set[int | None]
) -> list[Reference]:
    """The system's references for the prompt, once this record is taken in."""
    wanted = [
        (one, context.file_of(one.path, "retrieved reference", record.image) if one.path else None)
        for one in record.references or []
    ]
    if _same(stored, wanted):
        for old, (new, sha256) in zip(stored, wanted, strict=True):
            old.file_sha256, old.details = old.file_sha256 or sha256, new.details | old.details
            if old.id not in used:
                old.title = old.title or new.title
        return stored
    if any(old.id in used for old in stored):
        raise record.origin.error(
            f"the references retrieved for {record.image} would change, but a plan already shows "
            "them to raters. Restore them, or import this run with --system NAME."
        )
    prompt, system = (
        context.prompt_ids[record.image.prompt],
        context.system_ids[record.image.system],
    )
    return replace_references(context.session, stored, wanted, prompt, system)


def import_searches(context: Context, records: Sequence[SearchRecord]) -> None:
    known = [record for record in records if context.knows_prompt(record.image, record.origin)]
    if not known:
        return
    session, summary, used = context.session, context.summary, _in_use(context)
    context.add_images((record.image, None) for record in known)
    before: dict[tuple[int, int | None], list[Reference]] = defaultdict(list)
    retrieved = select(Reference).where(Reference.system_id.is_not(None), ~Reference.retired)
    for reference in session.scalars(retrieved.order_by(Reference.position)):
        before[reference.prompt_id, reference.system_id].append(reference)

    after: dict[tuple[int, int | None], list[Reference]] = {}
    for record in known:
        image = session.get_one(Image, context.images[record.image][0])
        facts = {"refined_prompt": record.refined_prompt or None, "searched": record.searched}
        image.details = image.details | {k: v for k, v in facts.items() if v is not None}
        if record.references is not None:
            key = image.prompt_id, image.system_id
            after[key] = _store(context, record, after.get(key, before[key]), used)
    for owner, references in after.items():
        old = before[owner]
        counter = summary.present if references is old else summary.changed
        (counter if old else summary.added)["retrieved references"] += len(references or old)
    session.flush()
