"""Drawing a plan's prompts, and freezing what each will show."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest
from typing import Literal

from sqlalchemy import exists, insert, select
from sqlalchemy.orm import Session

from annotate_app.db.models import (
    Block,
    Criterion,
    File,
    Image,
    Place,
    Plan,
    Prompt,
    Rater,
    Reference,
    Slot,
    System,
)
from annotate_app.protocol import Protocol
from annotate_app.stats.looks import lottery
from annotate_app.study import languages
from annotate_app.study.plan_settings import Design, Wave
from annotate_app.study.tasks.base import Material, Screen, Task

EMPTY = datetime(1970, 1, 1)  # the `free_at` of a place that nobody holds
MAX_POOLED = 4

_Distinct = dict[object, Reference]  # by content


@dataclass(frozen=True)
class Candidate:
    prompt_id: int
    language: str
    screens: list[Screen]
    reference_ids: list[int]
    criterion_ids: list[int]
    rows: int


def default_references(session: Session) -> Literal["benchmark", "pooled"]:
    has_own = session.scalar(select(exists().where(Reference.system_id.is_(None))))
    return "benchmark" if has_own else "pooled"


def showable_references(
    session: Session, prompt_id: int | None = None
) -> dict[int, dict[str | None, _Distinct]]:
    """By prompt, then by the system that retrieved them; None for the benchmark's own."""
    found: dict[int, dict[str | None, _Distinct]] = defaultdict(lambda: defaultdict(dict))
    query = select(Reference, File.pixels, System.name).outerjoin(File).outerjoin(System)
    query = query.where(~Reference.retired).order_by(Reference.position, Reference.id)
    query = query if prompt_id is None else query.where(Reference.prompt_id == prompt_id)
    for reference, pixels, system in session.execute(query):
        if pixels or reference.kind == "passage":
            content = pixels or ("" if system else reference.title, reference.text)
            found[reference.prompt_id][system].setdefault(content, reference)
    return found


def _pooled(by_system: dict[str | None, _Distinct], seed: int) -> list[Reference]:
    """A few retrievals, taken in turn from each system."""
    pool: _Distinct = {}
    for turn in zip_longest(*(own.items() for system, own in by_system.items() if system)):
        for content, reference in filter(None, turn):
            if content not in by_system[None] and len(pool) < MAX_POOLED:
                pool.setdefault(content, reference)
    # The order must not tell which system found which.
    return [pool[content] for content in sorted(pool, key=lambda one: lottery(seed, str(one)))]


def shown_references(
    by_system: dict[str | None, _Distinct], pooled: bool, seed: int
) -> list[Reference]:
    return [*by_system[None].values(), *(_pooled(by_system, seed) if pooled else ())]


def _drawn_samples(
    session: Session, seed: int, systems: Sequence[str]
) -> dict[int, dict[str, tuple[int, str]]]:
    query = select(Prompt.id, Prompt.key, System.name, Image.sample, Image.id, File.pixels)
    query = query.select_from(Image).join(Prompt).join(System).join(File)
    rows = session.execute(query.where(System.name.in_(systems)))
    drawn: dict[int, dict[str, tuple[int, str]]] = defaultdict(dict)
    for prompt_id, _, system, _, image_id, pixels in sorted(
        rows, key=lambda row: (systems.index(row[2]), lottery(seed, *row[1:4]))
    ):
        drawn[prompt_id].setdefault(system, (image_id, pixels))
    return drawn


def candidates(
    session: Session, protocol: Protocol, task: Task, design: Design, wave: Wave
) -> list[Candidate]:
    """The split's prompts that can serve the wave, in seeded order. Scores play no part."""
    images, references = (
        _drawn_samples(session, design.seed, wave.systems),
        showable_references(session),
    )
    criteria: dict[int | None, list[Criterion]] = defaultdict(list)
    for row in session.scalars(select(Criterion).filter_by(status="current")):
        criteria[row.prompt_id].append(row)
    query = select(Prompt.id, Prompt.key, Prompt.text, Prompt.tags).filter_by(split=design.split)

    found = []
    for prompt_id, _, text, tags in sorted(
        session.execute(query), key=lambda p: lottery(design.seed, p.key)
    ):
        by_system = references[prompt_id]
        pooled = design.references == "pooled" and not task.reveals
        shown = shown_references(by_system, pooled, design.seed)
        retrieved = {name: [r.id for r in own.values()] for name, own in by_system.items() if name}
        screens = task.screens(Material(images[prompt_id], retrieved), wave)
        frozen = task.criteria(
            protocol, criteria[prompt_id] + criteria[None], {r.kind for r in shown}
        )
        if screens and (rows := sum(bool(row.scale) for row in task.rows(protocol, frozen))):
            ids = [reference.id for reference in shown], [row.id for row in frozen]
            found.append(Candidate(prompt_id, languages.of_prompt(text, tags), screens, *ids, rows))
    return found


def screens_of(slot: Slot) -> list[Screen]:
    return [Screen(**screen) for screen in slot.screens]


def _content(screens: Iterable[Screen]) -> set[tuple[int | None, ...]]:
    return {
        (image_id, screen.other_image_id, screen.reference_id)
        for screen in screens
        for image_id in (screen.image_id, *screen.same_ids)
    }


def _finished_blocks(session: Session, plan: Plan) -> dict[int, list[tuple[Block, Slot]]]:
    query = (
        select(Block, Slot).join(Slot).join(Rater).where(Block.task == plan.task, ~Rater.excluded)
    )
    query = query.where(Slot.plan_id != plan.id, Block.completed_at.is_not(None))
    finished = defaultdict(list)
    for block, slot in session.execute(query.order_by(Block.completed_at)):
        finished[slot.prompt_id].append((block, slot))
    return finished


def _covers(block: Block, slot: Slot, candidate: Candidate) -> bool:
    return (
        _content(screens_of(slot)) >= _content(candidate.screens)
        and block.reference_ids == candidate.reference_ids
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
            language=candidate.language,
            screens=[screen._asdict() for screen in candidate.screens],
            reference_ids=candidate.reference_ids,
            size=len(candidate.screens),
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
