"""Making a block, and the rows that it asks."""

import secrets
from collections.abc import Sequence

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from annotate_app.protocol import Protocol
from annotate_app.stats.design import lottery
from annotate_app.study.folder import Study
from annotate_app.study.tasks import TASKS
from annotate_app.study.tasks.base import Row, Screen
from db.models import Block, Criterion, Item, Reference


def current_criteria(session: Session, protocol: Protocol, block: Block) -> list[int]:
    own = or_(Criterion.prompt_id == block.prompt_id, Criterion.prompt_id.is_(None))
    kinds = session.scalars(select(Reference.kind).where(Reference.id.in_(block.reference_ids)))
    stored = session.scalars(select(Criterion).where(own)).all()
    return [row.id for row in TASKS[block.task].criteria(protocol, stored, set(kinds))]


def add_block(session: Session, block: Block, screens: Sequence[Screen], seed: int) -> Block:
    """Store the block with its screens in an order, and on sides, of this rater's own."""
    block.token = secrets.token_hex(12)
    session.add(block)
    session.flush()
    own = f"{block.purpose} {block.slot_id} {block.prompt_id} {block.rater_id}"
    tickets = sorted((lottery(seed, own, str(index)), index) for index in range(len(screens)))
    for position, (ticket, index) in enumerate(tickets):
        screen = TASKS[block.task].arrange(screens[index], coin=bool(ticket[-1] & 1))
        session.add(
            Item(
                token=secrets.token_hex(12),
                block_id=block.id,
                position=position,
                **screen._asdict(),
            )
        )
    return block


def rows_of(study: Study, session: Session, task: str, criterion_ids: Sequence[int]) -> list[Row]:
    """A version of a criterion never changes, so its rows are kept for the next submission."""

    def build() -> list[Row]:
        query = select(Criterion).where(Criterion.id.in_(criterion_ids))
        found = {row.id: row for row in session.scalars(query)}
        return TASKS[task].rows(study.protocol, [found[id_] for id_ in criterion_ids])

    return study.remembered(("rows", task, *criterion_ids), build)
