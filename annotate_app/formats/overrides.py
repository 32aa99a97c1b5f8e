"""What --system, --judge and --column mean for records that have been read."""

from collections.abc import Callable
from dataclasses import replace

from annotate_app.errors import AnnotateError, listing, suggest
from annotate_app.formats.options import ReadOptions
from annotate_app.records import Batch, ImageKey, fold


def _only(name: str, found: set[str], flag: str) -> Callable[[str], bool]:
    """Which names `--system` or `--judge` keeps: the only one, to be renamed, or else its own."""
    if len(found) > 1 and name not in found:
        raise AnnotateError(
            f"{flag} {name}: the input holds several ({listing(sorted(found))}). "
            f"Name one of them, or leave {flag} out to import all."
        )
    return lambda other: len(found) == 1 or other == name


def _apply_system(batch: Batch, name: str) -> None:
    keys = [r.key for r in batch.images] + [r.image for r in batch.scores]
    keys += [r.image for r in batch.failures] + [r.image for r in batch.searches]
    keep = _only(name, {key.system for key in keys}, "--system")

    def to(key: ImageKey) -> ImageKey:
        return key._replace(system=name)

    batch.images = [replace(r, key=to(r.key)) for r in batch.images if keep(r.key.system)]
    batch.scores = [replace(r, image=to(r.image)) for r in batch.scores if keep(r.image.system)]
    batch.failures = [replace(r, image=to(r.image)) for r in batch.failures if keep(r.image.system)]
    batch.searches = [replace(r, image=to(r.image)) for r in batch.searches if keep(r.image.system)]


def _apply_judge(batch: Batch, name: str) -> None:
    keep = _only(name, {r.rater for r in batch.scores if r.kind == "judge"}, "--judge")
    batch.scores = [
        r if r.kind == "human" or r.rater == name else replace(r, rater=name)
        for r in batch.scores
        if r.kind == "human" or keep(r.rater)
    ]


def apply(batch: Batch, options: ReadOptions) -> None:
    headers = {fold(header) for header in batch.headers}
    for ours, header in options.columns.items():
        if fold(header) not in headers:
            near = suggest(header, sorted(batch.headers))
            raise AnnotateError(f"--column {ours}={header}: no table has that header. {near}")
    if options.system:
        _apply_system(batch, options.system)
    if options.judge:
        _apply_judge(batch, options.judge)
