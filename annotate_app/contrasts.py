"""Which systems are compared with which."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise, product
from typing import Any, Literal, NamedTuple

from pydantic import Field, field_validator

from annotate_app.errors import AnnotateError, suggest
from annotate_app.yamlfile import StrictModel


class SystemSettings(StrictModel):
    generator: str | None = None
    phase: int | None = None
    search: Literal["none", "blind", "reasoned"] = "none"
    trained_against: list[str] = Field(default_factory=list)

    @field_validator("search", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> str:
        return str(value).strip().casefold()

    @field_validator("trained_against", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value or []


class Pair(NamedTuple):
    earlier: str
    later: str

    def __str__(self) -> str:
        return f"{self.earlier} → {self.later}"


class Boundary(NamedTuple):
    """An earlier and a later phase, each without and with search."""

    plain0: str
    search0: str
    plain1: str
    search1: str


def check_systems(names: Iterable[str], known: Sequence[str], flag: str) -> None:
    for name in names:
        if name not in known:
            raise AnnotateError(f"{flag}: there is no system {name!r}. {suggest(name, known)}")


def _phase_steps(known: Sequence[str], described: Mapping[str, SystemSettings]) -> list[Pair]:
    lines: dict[tuple[str | None, str], dict[int, list[str]]] = defaultdict(dict)
    for name in known:
        if (system := described.get(name)) and system.phase is not None:
            lines[system.generator, system.search].setdefault(system.phase, []).append(name)
    return [
        Pair(*pair)
        for phases in lines.values()
        for earlier, later in pairwise(sorted(phases))
        for pair in product(phases[earlier], phases[later])
    ]


def choose_contrasts(
    known: Sequence[str], described: Mapping[str, SystemSettings], asked: Sequence[Sequence[str]]
) -> tuple[list[Pair], str]:
    """The contrasts, and in words the rule that chose them."""
    for pair in asked:
        if isinstance(pair, str) or len(pair) != 2 or pair[0] == pair[1]:
            raise AnnotateError(f"--compare takes two different systems, not {pair!r}.")
        check_systems(pair, known, "--compare")
    if asked:
        return list(dict.fromkeys(Pair(*pair) for pair in asked)), "as asked"
    if steps := _phase_steps(known, described):
        return steps, "consecutive phases of one generator and search mode"
    if len(known) < 2:
        return [], "none, since a contrast takes two systems"
    return [Pair(known[0], name) for name in known[1:]], f"each system against {known[0]}"


def choose_boundaries(
    known: Sequence[str], described: Mapping[str, SystemSettings], asked: Sequence[str] | None
) -> list[Boundary]:
    """The one asked for, or else each step between phases that exists with and without search."""
    if asked:
        if len(set(asked)) != 4 or len(asked) != 4:
            raise AnnotateError("--boundary takes four systems: PLAIN0 SEARCH0 PLAIN1 SEARCH1.")
        check_systems(asked, known, "--boundary")
        return [Boundary(*asked)]

    def step(pair: Pair) -> tuple[object, ...]:
        earlier, later = described[pair.earlier], described[pair.later]
        return earlier.generator, earlier.phase, later.phase

    steps = _phase_steps(known, described)
    return [
        Boundary(plain.earlier, searching.earlier, plain.later, searching.later)
        for plain, searching in product(steps, steps)
        if described[plain.earlier].search == "none" != described[searching.earlier].search
        and step(plain) == step(searching)
    ]
