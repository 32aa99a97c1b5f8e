"""SearchGen's reasoner lanes: what a reasoner retrieved for each prompt, and the images made."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from annotate_app.errors import listing
from annotate_app.formats.options import ReadOptions
from annotate_app.formats.paths import inside, is_image, visible
from annotate_app.formats.text import as_text, field, json_object, objects, required
from annotate_app.records import Batch, ImageKey, ImageRecord, Origin, ReferenceRecord, SearchRecord

_MANIFEST = "artifacts_files/s4_generation_manifest.json"
_SEARCHES = "artifacts_files/s1d1_search_results.json"


def rows_in(folder: Path) -> list[Path]:
    """The rows of one lane, or of a folder of lanes."""
    return sorted([*folder.glob("eval_row_*/"), *folder.glob("*/eval_row_*/")])


def _pictures(manifest: dict[str, Any], row: Path, origin: Origin) -> Iterator[ReferenceRecord]:
    for one in objects(
        field(manifest, "reference_images", {}, origin), "ordered_references", origin
    ):
        # A picture that was never downloaded keeps its place, since the prompt counts them.
        named = as_text(one.get("local_path_relative")) or "reference_images/not-downloaded"
        details = {key: value for key, value in one.items() if key != "local_path"}
        yield ReferenceRecord(as_text(one.get("title")), "", inside(named, origin, row), details)


def _passages(path: Path) -> Iterator[ReferenceRecord]:
    origin = Origin(str(path))
    searches = field(json_object(path), "search_results", {}, origin) if path.is_file() else {}
    for name in searches:
        for hit in () if name.startswith("image") else objects(searches, name, origin):
            if text := as_text(hit.get("snippet") or hit.get("content") or hit.get("text")):
                details = {
                    "query": hit.get("search_query"),
                    "url": hit.get("url") or hit.get("link"),
                }
                yield ReferenceRecord(as_text(hit.get("title")), text, details=details)


def _read_row(row: Path, ids: dict[str, list[str]], batch: Batch) -> None:
    origin, generators = Origin(str(row / _MANIFEST)), sorted(row.glob("*_generator/"))
    if not (row / _MANIFEST).is_file() or not generators:
        batch.skipped.append(("unfinished lane row", str(row)))
        return
    manifest = json_object(row / _MANIFEST)
    prompts = field(manifest, "prompts", {}, origin)
    text = " ".join(required(prompts, "user_prompt_raw", origin).split())
    matches = ids.get(text, [text])  # importing reports a text that matches no prompt
    if len(matches) > 1:
        raise origin.error(
            f"prompts {listing(matches)} have the same text, and a lane names its prompt only by "
            "text. Move this row out, and import its images from a table."
        )
    searched = field(manifest, "generation_context", {}, origin).get("search_executed")
    references = [*_pictures(manifest, row, origin), *_passages(row / _SEARCHES)]
    for folder in generators:
        system = f"{folder.name.removesuffix('_generator')}+{row.resolve().parent.name}"
        key = ImageKey(matches[0], system)
        made = (p for p in visible(folder) if p.stem == "generated_image" and is_image(p))
        batch.images.append(ImageRecord(origin, key, next(made, folder / "generated_image.png")))
        refined = as_text(prompts.get("refined_prompt"))
        ran = searched if isinstance(searched, bool) else None
        batch.searches.append(SearchRecord(origin, key, refined, ran, references))


def read(folder: Path, options: ReadOptions, batch: Batch) -> None:
    ids = defaultdict(list)
    for key, text in (options.known_prompts() | {p.key: p.text for p in batch.prompts}).items():
        ids[" ".join(text.split())].append(key)
    for row in options.progress(rows_in(folder), "Reading lanes"):
        _read_row(row, ids, batch)
