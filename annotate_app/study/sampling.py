"""Drawing a plan's prompts, and freezing what each will show."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from annotate_app.protocol import Protocol
from annotate_app.stats.design import lottery
from annotate_app.study.criteria import rows_to_show
from annotate_app.study.design import Design, Wave
from db.models import Block, Criterion, File, Image, Place, Plan, Prompt, Reference, Slot, System

EMPTY = datetime(1970, 1, 1)  # the `free_at` of a place that nobody holds
MAX_POOLED = 4


@dataclass(frozen=True)
class Candidate:
    prompt_id: int
    image_ids: list[list[int]]
    reference_ids: list[int]
    criterion_ids: list[int]


def _references(session: Session, design: Design) -> dict[int, list[Reference]]:
    """Each prompt's references: its own, then retrievals taken in turn from each system."""
    own: dict[int, dict[object, Reference]] = defaultdict(dict)
    found: dict[int, dict[int, list[tuple[object, Reference]]]] = defaultdict(dict)
    query = select(Reference, File.pixels).outerjoin(File).where(~Reference.retired)
    for reference, pixels in session.execute(query.order_by(Reference.position)):
        content: object = pixels or (reference.title, reference.text)
        if reference.kind == "picture" and not pixels:
            continue
        if reference.system_id is None:
            own[reference.prompt_id].setdefault(content, reference)
        elif design.references == "pooled":
            by_system = found[reference.prompt_id]
            by_system.setdefault(reference.system_id, []).append((content, reference))
    shown = defaultdict(list, {prompt: list(kept.values()) for prompt, kept in own.items()})
    for prompt_id, by_system in found.items():
        pool: dict[object, Reference] = {}
        for turn in zip_longest(*by_system.values()):
            for content, reference in filter(None, turn):
                if content not in own[prompt_id] and len(pool) < MAX_POOLED:
                    pool.setdefault(content, reference)
        # The order must not tell which system found which.
        order = sorted(pool, key=lambda content: lottery(design.seed, str(content)))
        shown[prompt_id] += [pool[content] for content in order]
    return shown


def candidates(session: Session, protocol: Protocol, design: Design, wave: Wave) -> list[Candidate]:
    """The split's prompts that can serve the wave, in seeded order. Scores play no part."""
    query = (
        select(Prompt.id, Prompt.key, System.name, Image.sample, Image.id, File.pixels)
        .select_from(Image)
        .join(Prompt)
        .join(System)
        .join(File)
        .where(Prompt.split == design.split, System.name.in_(wave.systems))
    )
    samples: dict[tuple[int, str], dict[str, list[tuple[bytes, int, str]]]] = defaultdict(dict)
    for prompt_id, key, system, sample, image_id, pixels in session.execute(query):
        ticket = lottery(design.seed, key, system, sample)
        samples[prompt_id, key].setdefault(system, []).append((ticket, image_id, pixels))
    criteria: dict[int | None, list[Criterion]] = defaultdict(list)
    for row in session.scalars(select(Criterion).filter_by(status="current")):
        criteria[row.prompt_id].append(row)
    references = _references(session, design)

    compared = {system for pair in wave.contrasts for system in pair}
    compared |= {system for boundary in wave.boundaries for system in boundary}
    found = []
    for prompt_id, key in sorted(samples, key=lambda prompt: lottery(design.seed, prompt[1])):
        by_system = samples[prompt_id, key]
        serves_contrast = any(a in by_system and b in by_system for a, b in wave.contrasts)
        kinds = {reference.kind for reference in references[prompt_id]}
        rows = rows_to_show(protocol, criteria[prompt_id] + criteria[None], kinds)
        if rows and (serves_contrast or by_system.keys() - compared):
            identical = defaultdict(list)
            for _, image_id, pixels in (min(by_system[s]) for s in wave.systems if s in by_system):
                identical[pixels].append(image_id)
            shown = [reference.id for reference in references[prompt_id]]
            found.append(Candidate(prompt_id, [*identical.values()], shown, [r.id for r in rows]))
    return found


def _finished_blocks(session: Session, plan: Plan) -> dict[int, list[tuple[Block, Slot]]]:
    query = select(Block, Slot).join(Slot).join(Plan).order_by(Block.completed_at)
    query = query.where(Plan.task == plan.task, Plan.id != plan.id, Block.completed_at.is_not(None))
    finished = defaultdict(list)
    for block, slot in session.execute(query):
        finished[slot.prompt_id].append((block, slot))
    return finished


def _covers(block: Block, slot: Slot, candidate: Candidate) -> bool:
    rated = {image for group in slot.image_ids for image in group}
    return (
        all(rated.issuperset(group) for group in candidate.image_ids)
        and slot.reference_ids == candidate.reference_ids
        and block.criterion_ids == candidate.criterion_ids
    )


def add_slots(
    session: Session, plan: Plan, wave: int, start: int, drawn: Sequence[Candidate], raters: int
) -> int:
    """Give each drawn prompt its places, and return how many were filled by finished blocks.

    A block from a replaced plan that showed the same things counts again, so no hour is paid twice.
    """
    slots = [
        Slot(
            plan_id=plan.id,
            wave=wave,
            position=position,
            prompt_id=candidate.prompt_id,
            image_ids=candidate.image_ids,
            reference_ids=candidate.reference_ids,
            size=len(candidate.image_ids),
        )
        for position, candidate in enumerate(drawn, start)
    ]
    session.add_all(slots)
    session.flush()
    finished = _finished_blocks(session, plan)
    empty: dict[str, object] = {"rater_id": None, "block_id": None, "free_at": EMPTY}
    places = []
    for slot, candidate in zip(slots, drawn, strict=True):
        done = {
            b.rater_id: b.id for b, old in finished[slot.prompt_id] if _covers(b, old, candidate)
        }
        filled: list[dict[str, object]] = [
            {"rater_id": r, "block_id": b, "free_at": None} for r, b in done.items()
        ]
        holders = [*filled, *[empty] * raters][:raters]
        places += [{"plan_id": plan.id, "slot_id": slot.id, **holder} for holder in holders]
    if places:
        session.execute(insert(Place).execution_options(render_nulls=True), places)
    return sum(place["block_id"] is not None for place in places)
