"""GenEval: its prompts, its folders of images and its results. VisCog-Bench shares their form."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from annotate_app.formats.options import DEFAULT_JUDGE, ReadOptions
from annotate_app.formats.paths import is_image, system_of, visible
from annotate_app.formats.prompt_image_tables import take_split
from annotate_app.formats.scores import parse_score
from annotate_app.formats.tables import as_cell
from annotate_app.formats.text import (
    Records,
    as_text,
    json_object,
    objects,
    parse_json,
    required,
    tags_of,
)
from annotate_app.protocol import OVERALL
from annotate_app.records import Batch, ImageKey, ImageRecord, Origin, PromptRecord, ScoreRecord

_FIELDS = ("prompt", "include", "exclude", "prompt_id", "id")
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_PAIRS = ("skis", "scissors")
_PLURALS = {"person": "people", "knife": "knives", "mouse": "mice", "sheep": "sheep"}
_PLACES = {"left of": "to the left of", "right of": "to the right of"}


class _Clause(NamedTuple):
    thing: str
    number: int

    @property
    def noun(self) -> str:
        if self.thing in _PAIRS:
            return f"{'pair' if self.number == 1 else 'pairs'} of {self.thing}"
        if self.number == 1:
            return self.thing
        start, space, last = self.thing.rpartition(" ")
        ending = "es" if last.endswith(("s", "x", "ch", "sh")) else "s"
        return start + space + _PLURALS.get(last, last + ending)

    @property
    def verb(self) -> str:
        return "is" if self.number == 1 else "are"

    @property
    def counted(self) -> str:
        number = _NUMBERS[self.number] if self.number < len(_NUMBERS) else self.number
        return f"{number} {self.noun}"


class Test(NamedTuple):
    """One thing that GenEval's detector checks, with the sentence that raters get for it."""

    sentence: str
    kind: str  # exactly, at least, fewer than, colour or position
    thing: str
    number: int
    value: str = ""  # the colour or the place
    other: tuple[str, int] = ("", 0)  # what the place is relative to


def _clause(entry: dict[str, Any], origin: Origin) -> _Clause:
    number = as_cell(entry.get("count", 1))
    if not re.fullmatch("[1-9][0-9]{0,5}", number):
        raise origin.error(f"count is {number!r}. Give a whole number from 1 up.")
    return _Clause(required(entry, "class", origin), int(number))


def tests_of(record: dict[str, Any], origin: Origin) -> Iterator[Test]:
    entries = objects(record, "include", origin)
    wanted = [_clause(entry, origin) for entry in entries]
    barred = [_clause(entry, origin) for entry in objects(record, "exclude", origin)]
    for entry, clause in zip(entries, wanted, strict=True):
        if exact := (one_more := _Clause(clause.thing, clause.number + 1)) in barred:
            barred.remove(one_more)
        kind = "exactly" if exact else "at least"
        yield Test(f"There {clause.verb} {kind} {clause.counted}.", kind, *clause)
        if colour := as_text(entry.get("color")):
            yield Test(f"The {clause.noun} {clause.verb} {colour}.", "colour", *clause, colour)
        match entry.get("position"):
            case None:
                pass
            case [str(place), int(other)] if 0 <= other < len(wanted):
                where = f"{_PLACES.get(place, place)} the {wanted[other].noun}"
                sentence = f"The {clause.noun} {clause.verb} {where}."
                yield Test(sentence, "position", *clause, place, wanted[other])
            case position:
                raise origin.error(
                    f'position is {as_text(position)}. Write it like ["left of", 0], where the '
                    "number is that of another entry of include."
                )
    for clause in barred:
        many = clause.number > 1
        said = f"There are fewer than {clause.counted}." if many else f"There is no {clause.noun}."
        yield Test(said, "fewer than", *clause)


def _prompt(record: dict[str, Any], key: str, origin: Origin) -> PromptRecord:
    tags = tags_of(record, _FIELDS)
    return PromptRecord(
        origin,
        key,
        required(record, "prompt", origin),
        source_format="geneval",
        source=record,
        checklist=[test.sentence for test in tests_of(record, origin)] or None,
        split=take_split(tags),
        tags=tags,
    )


def recognises(record: dict[str, Any]) -> bool:
    return {"prompt", "include"} <= record.keys() or {"filename", "correct"} <= record.keys()


def _read_result(record: dict[str, Any], origin: Origin, judge: str, batch: Batch) -> None:
    named = PurePosixPath(required(record, "filename", origin).replace("\\", "/"))
    if len(named.parts) < 3 or not (key := named.parts[-3]).isdecimal():
        raise origin.error(f"filename {str(named)!r} must end like 00012/samples/0003.png.")
    key, folder = key.zfill(5), Path(origin.file).resolve().parent
    # The path is from the machine that scored the images. Those beside the file take its place.
    here = folder.name in named.parts[-4:-3] or bool(prompt_folders(folder, named.parts[-3]))
    system = system_of(folder if here or len(named.parts) < 4 else named.parents[2])
    metadata = record.get("metadata")
    metadata = parse_json(metadata, origin) if isinstance(metadata, str) else metadata
    if not isinstance(metadata, dict):
        metadata = {name: record[name] for name in ("tag", "prompt") if name in record}
    if "prompt" in metadata:
        batch.prompts.append(_prompt(metadata, key, origin))
    state, value = parse_score(as_text(record.get("correct")), origin)
    image, reason = ImageKey(key, system, named.stem), as_text(record.get("reason"))
    batch.scores.append(
        ScoreRecord(origin, image, judge, "judge", OVERALL, state, value, reason, scale=(0, 1))
    )


def read(records: Records, options: ReadOptions, batch: Batch) -> None:
    """A prompt's id is its position, as in the folders that GenEval's scripts write."""
    batch.protocol = "geneval"
    for index, (origin, record) in enumerate(records):
        if "filename" in record:
            _read_result(record, origin, options.judge or DEFAULT_JUDGE, batch)
        else:
            key = as_text(record.get("prompt_id", record.get("id"))) or f"{index:05}"
            batch.prompts.append(_prompt(record, key, origin))


def prompt_folders(folder: Path, name: str = "[0-9]*") -> list[Path]:
    found = [*folder.glob(f"{name}/samples/"), *folder.glob(f"images/{name}/samples/")]
    return sorted(samples.parent for samples in found if samples.parent.name.isdecimal())


def read_folder(folder: Path, options: ReadOptions, batch: Batch) -> None:
    batch.protocol, system = "geneval", system_of(folder.resolve())
    for one in prompt_folders(folder):
        key = one.name.zfill(5)
        if (metadata := one / "metadata.jsonl").is_file():
            batch.prompts.append(_prompt(json_object(metadata), key, Origin(str(metadata))))
        for path in filter(is_image, visible(one / "samples")):
            image = ImageKey(key, system, path.stem)
            batch.images.append(ImageRecord(Origin(str(path)), image, path))
