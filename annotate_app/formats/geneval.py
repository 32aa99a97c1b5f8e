"""The reader of GenEval's prompts, images and results. VisCog-Bench has the same form."""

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

_FIELDS = ("prompt", "include", "exclude", "prompt_id", "id", "checklist")
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_PAIRS = ("skis", "scissors")
_PLURALS = {"person": "people", "knife": "knives", "mouse": "mice", "sheep": "sheep"}
_PLACES = {"left of": "to the left of", "right of": "to the right of"}


class _Clause(NamedTuple):
    """One entry of a prompt's `include` or `exclude` list: a kind of object, and how many."""

    thing: str
    number: int

    @property
    def noun(self) -> str:
        """Return the object's name, in the singular or the plural as its number needs."""
        if self.thing in _PAIRS:
            return f"{'pair' if self.number == 1 else 'pairs'} of {self.thing}"
        if self.number == 1:
            return self.thing
        start, space, last = self.thing.rpartition(" ")
        ending = "es" if last.endswith(("s", "x", "ch", "sh")) else "s"
        return start + space + _PLURALS.get(last, last + ending)

    @property
    def verb(self) -> str:
        """Return "is" or "are", to agree with the number."""
        return "is" if self.number == 1 else "are"

    @property
    def counted(self) -> str:
        """Return the number and the noun together, as in "two cups"."""
        number = _NUMBERS[self.number] if self.number < len(_NUMBERS) else self.number
        return f"{number} {self.noun}"


class Test(NamedTuple):
    """One thing that GenEval's detector checks, with the sentence that raters get for it."""

    sentence: str
    kind: str  # exactly, at least, fewer than, colour or position
    thing: str
    number: int
    value: str = ""  # the colour or the place
    other: tuple[str, int] = ("", 0)  # the thing that the place is relative to, and its number


def _clause(entry: dict[str, Any], origin: Origin) -> _Clause:
    number = as_cell(entry.get("count", 1))
    if not re.fullmatch("[1-9][0-9]{0,5}", number):
        raise origin.error(f"count is {number!r}. Give a whole number from 1 up.")
    return _Clause(required(entry, "class", origin), int(number))


def tests_of(record: dict[str, Any], origin: Origin) -> Iterator[Test]:
    """Yield the checks that a prompt's `include` and `exclude` lists ask for."""
    entries = objects(record, "include", origin)
    wanted = [_clause(entry, origin) for entry in entries]
    barred = [_clause(entry, origin) for entry in objects(record, "exclude", origin)]
    for entry, clause in zip(entries, wanted, strict=True):
        thing, number = clause
        one_more = _Clause(thing, number + 1)
        if one_more in barred:  # to include two and exclude three is to ask for exactly two
            barred.remove(one_more)
            kind = "exactly"
        else:
            kind = "at least"
        yield Test(f"There {clause.verb} {kind} {clause.counted}.", kind, thing, number)
        if colour := as_text(entry.get("color")):
            yield Test(
                f"The {clause.noun} {clause.verb} {colour}.", "colour", thing, number, colour
            )
        match entry.get("position"):
            case None:
                pass
            case [str(place), int(other)] if 0 <= other < len(wanted):
                where = f"{_PLACES.get(place, place)} the {wanted[other].noun}"
                sentence = f"The {clause.noun} {clause.verb} {where}."
                yield Test(sentence, "position", thing, number, place, wanted[other])
            case position:
                raise origin.error(
                    f'position is {as_text(position)}. Write it like ["left of", 0], where the '
                    "number is that of another entry of include."
                )
    for clause in barred:
        if clause.number > 1:
            sentence = f"There are fewer than {clause.counted}."
        else:
            sentence = f"There is no {clause.noun}."
        yield Test(sentence, "fewer than", clause.thing, clause.number)


def _prompt(record: dict[str, Any], key: str, origin: Origin) -> PromptRecord:
    """Make a prompt whose checklist has one sentence for each of GenEval's checks.

    A record from `export benchmark` may bring an edited checklist, which is used instead.
    """
    tags = tags_of(record, _FIELDS)
    checklist = [test.sentence for test in tests_of(record, origin)] or None
    if isinstance(record.get("checklist"), list):
        checklist = [as_text(item) for item in record["checklist"]]
    return PromptRecord(
        origin,
        key,
        required(record, "prompt", origin),
        source_format="geneval",
        source=record,
        checklist=checklist,
        split=take_split(tags),
        tags=tags,
    )


def recognises(record: dict[str, Any]) -> bool:
    """Tell whether a JSON record is one of GenEval's prompts or results."""
    return {"prompt", "include"} <= record.keys() or {"filename", "correct"} <= record.keys()


def _scored_image(record: dict[str, Any], origin: Origin) -> ImageKey:
    """Return the image that a result is about, from a path like `sd21/00012/samples/0003.png`."""
    path = PurePosixPath(required(record, "filename", origin).replace("\\", "/"))
    if len(path.parts) < 3 or not path.parts[-3].isdecimal():
        raise origin.error(f"filename {str(path)!r} must end like 00012/samples/0003.png.")
    number = path.parts[-3]
    folder = Path(origin.file).resolve().parent
    # The path is from the machine that scored the images. Those beside the file take its place.
    names_another_folder = len(path.parts) > 3 and path.parts[-4] != folder.name
    if names_another_folder and not prompt_folders(folder, number):
        system = system_of(path.parents[2])
    else:
        system = system_of(folder)
    return ImageKey(number.zfill(5), system, path.stem)


def _read_result(record: dict[str, Any], origin: Origin, judge: str, batch: Batch) -> None:
    """Read one line of results: the image's score and, where the line has it, the prompt."""
    image = _scored_image(record, origin)
    metadata = record.get("metadata")
    if isinstance(metadata, str):
        metadata = parse_json(metadata, origin)
    if not isinstance(metadata, dict):
        metadata = {name: record[name] for name in ("tag", "prompt") if name in record}
    if "prompt" in metadata:
        batch.prompts.append(_prompt(metadata, image.prompt, origin))
    state, value = parse_score(as_text(record.get("correct")), origin)
    reason = as_text(record.get("reason"))
    batch.scores.append(
        ScoreRecord(origin, image, judge, "judge", OVERALL, state, value, reason, scale=(0, 1))
    )


def read(records: Records, options: ReadOptions, batch: Batch) -> None:
    """Read GenEval's prompts or results.

    A prompt with no id gets its position as its id, as in the folders that GenEval's scripts write.
    """
    batch.protocol = "geneval"
    for index, (origin, record) in enumerate(records):
        if "filename" in record:
            _read_result(record, origin, options.judge or DEFAULT_JUDGE, batch)
        else:
            key = as_text(record.get("prompt_id", record.get("id"))) or f"{index:05}"
            batch.prompts.append(_prompt(record, key, origin))


def prompt_folders(folder: Path, name: str = "[0-9]*") -> list[Path]:
    """Return the numbered folders, one for each prompt, that have a `samples` folder inside."""
    sample_folders = [*folder.glob(f"{name}/samples/"), *folder.glob(f"images/{name}/samples/")]
    return sorted(samples.parent for samples in sample_folders if samples.parent.name.isdecimal())


def read_folder(folder: Path, options: ReadOptions, batch: Batch) -> None:
    """Read one system's images, and each prompt from the `metadata.jsonl` beside them."""
    batch.protocol = "geneval"
    system = system_of(folder.resolve())
    for prompt_folder in prompt_folders(folder):
        key = prompt_folder.name.zfill(5)
        metadata = prompt_folder / "metadata.jsonl"
        if metadata.is_file():
            batch.prompts.append(_prompt(json_object(metadata), key, Origin(str(metadata))))
        for path in filter(is_image, visible(prompt_folder / "samples")):
            image = ImageKey(key, system, path.stem)
            batch.images.append(ImageRecord(Origin(str(path)), image, path))
