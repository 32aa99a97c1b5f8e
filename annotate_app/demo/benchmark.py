"""Writes the demo as a SearchGen-Bench folder, so that it takes the ordinary import."""

import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from annotate_app.demo.drawing import picture
from annotate_app.demo.scenes import Scene, scenes
from annotate_app.demo.truth import (
    LIKING,
    OTHER_JUDGE,
    SYSTEMS,
    TRAINING_JUDGE,
    Truth,
    planted_item,
    retrieval_is_wrong,
)
from annotate_app.formats.options import Progress

LANES = ("phase0+search", "phase1+search")  # whose retrievals are kept, for every fifth prompt


def _metadata(prompt: str, scene: Scene) -> dict[str, Any]:
    planted = planted_item(prompt)
    return {
        "bench_id": prompt,
        "user_prompt": scene.prompt,
        "verification_checklist": [*scene.facts, *([planted.text] if planted else [])],
        "evaluation_rubric": {
            "recognisable": {
                "weight": 1,
                "description": "Someone who knows the subject would accept it.",
            }
        },
        "visual_reference_slots": [
            {"relative_path": f"references/{prompt}.png", "entity": scene.subject}
        ],
        "text_knowledge_slots": [{"entity": "Note", "reasoning": scene.note}],
        "domain": [scene.domain],
    }


def _result(prompt: str, system: str, truth: Truth, judge: str) -> dict[str, Any]:
    charmed = truth.gilded and judge == TRAINING_JUDGE
    noise = 0.2 if judge == TRAINING_JUDGE else 0.35
    seen = truth.as_seen(random.Random(f"{judge} {prompt} {system}"), noise, LIKING * charmed)
    rows = {
        key: {"score": "N/A" if score is None else score, "reason": truth.reason(key, charmed)}
        for key, score in seen.items()
    }
    parsed = {
        "checklist_scores": [row for key, row in rows.items() if key.startswith("checklist:")],
        "rubric_scores": {
            k.removeprefix("rubric:"): r for k, r in rows.items() if k.startswith("rubric:")
        },
        **{key: row for key, row in rows.items() if ":" not in key},
    }
    scores = {key: score for key, score in seen.items() if score is not None}
    return {
        "success": True,
        "bench_id": prompt,
        "generator_name": system,
        "scores": scores,
        "parsed": parsed,
    }


def _write_lane_row(folder: Path, prompt: str, scene: Scene, system: str) -> None:
    """What the system's search found: now and then, a picture that is itself wrong."""
    row = folder / "lanes" / system / f"eval_row_{prompt[-3:]}"
    for name in ("artifacts_files", "sketch_generator"):
        (row / name).mkdir(parents=True)
    shutil.copy(
        folder / "images" / system / f"{prompt}.jpg", row / "sketch_generator/generated_image.jpg"
    )
    found = picture(
        scene.draw, [1] * retrieval_is_wrong(prompt, system), seed=f"found {system} {prompt}"
    )
    found.save(row / "found.jpg", quality=92)
    manifest = {
        "prompts": {"user_prompt_raw": scene.prompt},
        "reference_images": {"ordered_references": [{"local_path_relative": "found.jpg"}]},
        "generation_context": {"search_executed": True},
    }
    (row / "artifacts_files/s4_generation_manifest.json").write_text(
        json.dumps(manifest), encoding="utf-8"
    )


def _write_prompt(folder: Path, prompt: str, scene: Scene) -> None:
    picture(scene.draw).save(folder / "references" / f"{prompt}.png", compress_level=1)
    for system in SYSTEMS:
        truth = Truth.of(prompt, scene, system)
        image = picture(
            scene.draw,
            truth.wrong,
            seed=f"{prompt} {system}",
            blurred=truth.blurred,
            gilded=truth.gilded,
        )
        image.save(folder / "images" / system / f"{prompt}.jpg", quality=92, subsampling=0)
        for judge in (TRAINING_JUDGE, OTHER_JUDGE):
            path = folder / judge / system / prompt / "augmented_parsed_result_demo.json"
            path.parent.mkdir(parents=True)
            path.write_text(json.dumps(_result(prompt, system, truth, judge)), encoding="utf-8")
    for system in LANES if int(prompt[-3:]) % 5 == 0 else ():
        _write_lane_row(folder, prompt, scene, system)


def write_benchmark(folder: Path, progress: Progress) -> None:
    """Metadata, predictions, and one folder of results per judge."""
    every = scenes()
    for name in ("references", *(f"images/{system}" for system in SYSTEMS)):
        (folder / name).mkdir(parents=True)
    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(_write_prompt, folder, *entry) for entry in every.items()]
        for job in progress(jobs, "Drawing"):
            job.result()
    tables = {
        "eval_metadata.jsonl": [_metadata(*entry) for entry in every.items()],
        "predictions.jsonl": [
            {"bench_id": prompt, "generator": system, "image_path": f"images/{system}/{prompt}.jpg"}
            for system in SYSTEMS
            for prompt in every
        ],
    }
    for name, records in tables.items():
        (folder / name).write_text(
            "".join(f"{json.dumps(one)}\n" for one in records), encoding="utf-8"
        )
