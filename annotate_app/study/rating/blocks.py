"""Making a block, and the rows that it asks."""

import secrets
from collections.abc import Sequence

from sqlalchemy import bindparam, insert, or_, select
from sqlalchemy.orm import Session

from annotate_app.db.models import Block, Criterion, Item, Reference
from annotate_app.stats.looks import lottery
from annotate_app.study.folder import StudyFolder
from annotate_app.study.tasks import TASKS
from annotate_app.study.tasks.base import Row, Screen

_CRITERIA = select(Criterion).where(
    or_(Criterion.prompt_id == bindparam("prompt"), Criterion.prompt_id.is_(None))
)
_KINDS = select(Reference.kind).where(Reference.id.in_(bindparam("ids")))
_BY_ID = select(Criterion).where(Criterion.id.in_(bindparam("ids")))
_ADD_ITEMS = insert(Item)


def freeze_criteria(study: StudyFolder, session: Session, block: Block) -> bool:
    """Fix the current versions for a new block. False if that leaves nothing to ask."""
    task = TASKS[block.task]
    kinds = set(session.connection().scalars(_KINDS, {"ids": block.reference_ids}))
    stored = session.scalars(_CRITERIA, {"prompt": block.prompt_id}).all()
    current = task.criteria(study.protocol, stored, kinds)
    block.criterion_ids = [row.id for row in current]
    key = "rows", block.task, *block.criterion_ids
    return bool(study.remembered(key, lambda: task.rows(study.protocol, current)))


def add_block(session: Session, block: Block, screens: Sequence[Screen], seed: int) -> Block:
    """Store the block with its screens in an order, and on sides, of this rater's own."""
    block.token = secrets.token_hex(12)
    session.add(block)
    session.flush()
    own = f"{block.purpose} {block.slot_id} {block.prompt_id} {block.rater_id}"
    tickets = sorted((lottery(seed, own, str(index)), index) for index in range(len(screens)))
    arrange = TASKS[block.task].arrange
    items = [
        {"token": secrets.token_hex(12), "block_id": block.id, "position": position}
        | arrange(screens[index], coin=bool(ticket[-1] & 1))._asdict()
        for position, (ticket, index) in enumerate(tickets)
    ]
    session.connection().execute(_ADD_ITEMS, items)
    return block


def rows_of(
    study: StudyFolder, session: Session, task: str, criterion_ids: Sequence[int]
) -> list[Row]:
    """A version of a criterion never changes, so its rows are kept for the next submission."""

    def build() -> list[Row]:
        found = {row.id: row for row in session.scalars(_BY_ID, {"ids": criterion_ids})}
        return TASKS[task].rows(study.protocol, [found[id_] for id_ in criterion_ids])

    return study.remembered(("rows", task, *criterion_ids), build)
