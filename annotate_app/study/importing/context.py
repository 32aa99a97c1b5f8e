"""What the steps of one import share."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from annotate_app.db.models import (
    Base,
    Block,
    GoldAnswer,
    Image,
    JudgeScore,
    Judgment,
    Prompt,
    Slot,
    System,
)
from annotate_app.errors import count, listing, suggest
from annotate_app.protocol import Protocol
from annotate_app.records import ImageKey, Origin, Range
from annotate_app.study.storage.image_files import Inspected, Unusable


@dataclass(frozen=True)
class ImportRules:
    dry_run: bool = False
    link: bool = False  # leave image files where they are
    update: bool = False  # let the input replace scores, and what only a judge has scored
    skip_unknown: bool = False
    judge_scale: Range | None = None  # infinite for a judge with no fixed scale


@dataclass
class ImportSummary:
    """Counts by kind of record, and the names of what was skipped by reason."""

    added: Counter[str] = field(default_factory=Counter)
    changed: Counter[str] = field(default_factory=Counter)
    present: Counter[str] = field(default_factory=Counter)
    skipped: dict[str, dict[str, None]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    new_systems: list[str] = field(default_factory=list)  # often named after a folder, so shown

    def totals(self, *, dry_run: bool) -> list[str]:
        counters = {
            "Would add" if dry_run else "Added": self.added,
            "Would change" if dry_run else "Changed": self.changed,
            "Already there": self.present,
        }
        return [
            f"{label}: " + ", ".join(count(n, noun.removesuffix("s")) for noun, n in found.items())
            for label, counter in counters.items()
            if (found := +counter)
        ] + ([f"New systems: {listing(self.new_systems, 20)}"] if self.new_systems else [])

    def skip(self, why: str, what: object) -> None:
        self.skipped.setdefault(why, {})[str(what)] = None


@dataclass
class Context:
    session: Session
    protocol: Protocol
    rules: ImportRules
    files: dict[Path, Inspected | Unusable]
    summary: ImportSummary = field(default_factory=ImportSummary)
    better_protocol: str | None = None  # for the input, where the study has another

    @cached_property
    def prompt_ids(self) -> dict[str, int]:
        return dict(self.session.execute(select(Prompt.key, Prompt.id)).all())

    @cached_property
    def system_ids(self) -> dict[str, int]:
        return dict(self.session.execute(select(System.name, System.id)).all())

    @cached_property
    def images(self) -> dict[ImageKey, tuple[int, str | None]]:
        """Each image's id and the hash of its file."""
        query = select(Prompt.key, System.name, Image.sample, Image.id, Image.file_sha256)
        rows = self.session.execute(query.select_from(Image).join(Prompt).join(System))
        return {ImageKey(p, system, sample): (id_, sha) for p, system, sample, id_, sha in rows}

    @cached_property
    def rated_images(self) -> set[int | None]:
        return set(self.session.scalars(select(Judgment.image_id).distinct()))

    @cached_property
    def planned_images(self) -> set[int]:
        screens = [one for slot in self.session.scalars(select(Slot.screens)) for one in slot]
        shown = {i for s in screens for i in (s["image_id"], s["other_image_id"], *s["same_ids"])}
        return shown | set(self.session.scalars(select(GoldAnswer.image_id)))

    @cached_property
    def judged_images(self) -> set[int]:
        return set(self.session.scalars(select(JudgeScore.image_id).distinct()))

    @cached_property
    def prompt_images(self) -> dict[str, set[int]]:
        grouped = defaultdict(set)
        for key, (image_id, _) in self.images.items():
            grouped[key.prompt].add(image_id)
        return grouped

    @cached_property
    def shown_prompts(self) -> set[int]:
        return set(self.session.scalars(select(Block.prompt_id).distinct()))

    def insert(self, model: type[Base], rows: list[dict[str, Any]]) -> None:
        for start in range(0, len(rows), 10_000):
            self.session.execute(
                insert(model.metadata.tables[model.__tablename__]), rows[start : start + 10_000]
            )

    def file_of(self, path: Path, what: str, name: object) -> str | None:
        """The hash of a usable file. Any other is named in the summary."""
        found = self.files[path]
        if isinstance(found, Inspected):
            return found.sha256
        detail = f": {found.detail}" if found.detail else ""
        self.summary.skip(f"{found.problem} {what}", f"{name} ({path}{detail})")
        return None

    def unknown(self, origin: Origin, what: str, name: str, hint: str) -> None:
        if not self.rules.skip_unknown:
            raise origin.error(f"unknown {what} {name!r}. {hint}, or pass --skip-unknown.")
        self.summary.skip(f"unknown {what}", name)

    def knows_prompt(self, key: ImageKey, origin: Origin) -> bool:
        if key.prompt in self.prompt_ids:
            return True
        near = "" if self.rules.skip_unknown else suggest(key.prompt, self.prompt_ids)
        self.unknown(origin, "prompt id", key.prompt, f"{near} Import the prompts first")
        return False

    def add_systems(self, names: Iterable[str]) -> None:
        for name in dict.fromkeys(names):
            if name not in self.system_ids:
                self.session.add(system := System(name=name))
                self.session.flush()
                self.system_ids[name] = system.id
                self.summary.added["systems"] += 1
                self.summary.new_systems.append(name)

    def add_images(self, wanted: Iterable[tuple[ImageKey, str | None]]) -> None:
        """Make the images that the study lacks."""
        new = {key: sha256 for key, sha256 in wanted if key not in self.images}
        self.add_systems(key.system for key in new)
        rows = [
            {
                "prompt_id": self.prompt_ids[key.prompt],
                "system_id": self.system_ids[key.system],
                "sample": key.sample,
                "file_sha256": sha256,
            }
            for key, sha256 in new.items()
        ]
        if rows:
            self.insert(Image, rows)
            del self.images
