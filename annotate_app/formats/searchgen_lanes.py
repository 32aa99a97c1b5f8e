"""The reader of SearchGen's reasoner lanes.

A lane is the folder of one reasoner's run. It has a folder for each prompt, called a row, with
what the reasoner retrieved and the images that were made from it.
"""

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
    """Return the row folders of one lane, or of a folder of lanes."""
    return sorted([*folder.glob("eval_row_*/"), *folder.glob("*/eval_row_*/")])


def _pictures(manifest: dict[str, Any], row: Path, origin: Origin) -> Iterator[ReferenceRecord]:
    """Yield the pictures that the reasoner gave the generator, in their order."""
    reference_images = field(manifest, "reference_images", {}, origin)
    for picture in objects(reference_images, "ordered_references", origin):
        # A picture that was never downloaded keeps its place, since the prompt counts them.
        named = as_text(picture.get("local_path_relative")) or "reference_images/not-downloaded"
        details = {key: value for key, value in picture.items() if key != "local_path"}
        yield ReferenceRecord(
            as_text(picture.get("title")), "", inside(named, origin, row), details
        )


def _passages(path: Path) -> Iterator[ReferenceRecord]:
    """Yield the text snippets in a row's file of search results, if it has that file."""
    origin = Origin(str(path))
    searches = field(json_object(path), "search_results", {}, origin) if path.is_file() else {}
    for name in searches:
        if name.startswith("image"):
            continue
        for hit in objects(searches, name, origin):
            if text := as_text(hit.get("snippet") or hit.get("content") or hit.get("text")):
                details = {
                    "query": hit.get("search_query"),
                    "url": hit.get("url") or hit.get("link"),
                }
                yield ReferenceRecord(as_text(hit.get("title")), text, details=details)


def _read_row(row: Path, ids_by_text: dict[str, list[str]], batch: Batch) -> None:
    """Read one prompt's folder: each generator's image, and what was retrieved for it."""
    origin = Origin(str(row / _MANIFEST))
    generators = sorted(row.glob("*_generator/"))
    if not (row / _MANIFEST).is_file() or not generators:
        batch.skipped.append(("unfinished lane row", str(row)))
        return
    manifest = json_object(row / _MANIFEST)
    prompts = field(manifest, "prompts", {}, origin)
    text = " ".join(required(prompts, "user_prompt_raw", origin).split())
    matches = ids_by_text.get(text, [text])  # importing reports a text that matches no prompt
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
    """Read one lane or a folder of lanes, and match each row to a prompt by its text."""
    texts = options.known_prompts() | {prompt.key: prompt.text for prompt in batch.prompts}
    ids_by_text = defaultdict(list)
    for key, text in texts.items():
        ids_by_text[" ".join(text.split())].append(key)
    for row in options.progress(rows_in(folder), "Reading lanes"):
        _read_row(row, ids_by_text, batch)
