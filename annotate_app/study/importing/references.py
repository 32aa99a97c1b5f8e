"""Storing a prompt's references, whether the benchmark's own or a system's."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from annotate_app.db.models import Reference
from annotate_app.records import ReferenceRecord

Wanted = list[tuple[ReferenceRecord, str | None]]  # each with the hash of its picture


def replace_references(
    session: Session,
    stored: Sequence[Reference],
    wanted: Wanted,
    prompt_id: int,
    system_id: int | None = None,
) -> list[Reference]:
    """The old ones are retired and kept, since earlier plans point at them."""
    for old in stored:
        old.retired = True
    new = [
        Reference(
            prompt_id=prompt_id,
            system_id=system_id,
            position=position,
            kind=one.kind,
            title=one.title,
            text=one.text,
            file_sha256=sha256,
            details=one.details,
        )
        for position, (one, sha256) in enumerate(wanted)
    ]
    session.add_all(new)
    return new
