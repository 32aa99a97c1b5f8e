"""Matching score records to the study's images and criteria."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import select

from annotate_app.db.models import Criterion
from annotate_app.errors import suggest
from annotate_app.records import NOT_SCORED, Batch, ScoreRecord, fold
from annotate_app.study.importing.context import Context

Matched = tuple[ScoreRecord, int, int | None]  # with the ids of its image and its criterion


class Rows:
    """Criteria by the names that files give them: the version asked for, or else the newest."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._by_prompt: dict[int | None, dict[str, int]] = defaultdict(dict)
        self.key_of: dict[int, str] = {}
        self._versions: dict[tuple[int | None, str, int], int] = {}
        columns = Criterion.id, Criterion.prompt_id, Criterion.key, Criterion.version
        for id_, prompt_id, key, version in context.session.execute(
            select(*columns).order_by(Criterion.version)
        ):
            self._by_prompt[prompt_id][fold(key)] = id_
            self.key_of[id_] = key
            self._versions[prompt_id, key, version] = id_
        generic = self._by_prompt[None]
        for key, component in context.protocol.generic_rows.items():
            generic.setdefault(fold(component), generic[fold(key)])

    def find(self, record: ScoreRecord) -> int | None:
        own = self._by_prompt[prompt_id := self._context.prompt_ids[record.image.prompt]]
        generic = self._by_prompt[None]
        name = record.criterion
        found = own.get(name) or generic.get(name) or own.get(fold(name)) or generic.get(fold(name))
        if found is None:
            near = suggest(name, {self.key_of[id_] for id_ in (*own.values(), *generic.values())})
            hint = f"{near} Use a row of prompt {record.image.prompt!r} or of the study's protocol"
            if better := self._context.better_protocol:
                hint = f"These scores need a study started with init --protocol {better}"
            self._context.unknown(record.origin, "criterion", name, hint)
        elif record.version:
            owner = prompt_id if found in own.values() else None
            return self._versions.get((owner, self.key_of[found], record.version), found)
        return found


def match_scores(context: Context, batch: Batch, rows: Rows) -> Sequence[Matched]:
    """An empty score is missing and matches nothing, unless it carries a flag or a comment."""
    kept: list[tuple[ScoreRecord, int | None]] = []
    for record in batch.scores:
        if not context.knows_prompt(record.image, record.origin):
            continue
        if record.state != NOT_SCORED:
            if criterion_id := rows.find(record):
                kept.append((record, criterion_id))
        elif record.sitting.flag or record.sitting.comment:
            kept.append((record, None))
        else:
            context.summary.skip("empty score", record.origin)
    keys = {key: None for r, _ in kept for key in (r.image, r.sitting.same_as) if key}
    context.add_images(keys.items())
    filed = {key.system for key, (_, sha256) in context.images.items() if sha256}
    for key in keys:
        if not context.images[key][1]:
            # A system with no files yet gets one line: its images may simply come later.
            name = key if key.system in filed else f"all of {key.system}"
            context.summary.skip("no image file, scores kept", name)
    return [(record, context.images[record.image][0], row) for record, row in kept]
