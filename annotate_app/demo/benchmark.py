"""The demo's files, laid out as a SearchGen-Bench folder so that they take the ordinary import."""

import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from annotate_app.demo.drawing import picture
from annotate_app.demo.scenes import Scene, prompt_number, scenes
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

# The systems whose retrievals are kept, for every fifth prompt.
LANES = ("phase0+search", "phase1+search")


def _metadata(prompt: str, scene: Scene) -> dict[str, Any]:
    """Return a prompt's line of eval_metadata.jsonl."""
    checklist = list(scene.facts)
    if planted := planted_item(prompt):
        checklist.append(planted.text)
    return {
        "bench_id": prompt,
        "user_prompt": scene.prompt,
        "verification_checklist": checklist,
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


def _judge_result(prompt: str, system: str, truth: Truth, judge: str) -> dict[str, Any]:
    """Return a scripted judge's scores and reasons for one image, as SearchGen saves them."""
    charmed = truth.gilded and judge == TRAINING_JUDGE
    noise = 0.2 if judge == TRAINING_JUDGE else 0.35
    shift = LIKING if charmed else 0
    seen = truth.as_seen(random.Random(f"{judge} {prompt} {system}"), noise, shift)
    parsed: dict[str, Any] = {"checklist_scores": [], "rubric_scores": {}}
    for key, score in seen.items():
        row = {"score": "N/A" if score is None else score, "reason": truth.reason(key, charmed)}
        if key.startswith("checklist:"):
            parsed["checklist_scores"].append(row)
        elif key.startswith("rubric:"):
            parsed["rubric_scores"][key.removeprefix("rubric:")] = row
        else:
            parsed[key] = row
    scores = {key: score for key, score in seen.items() if score is not None}
    return {
        "success": True,
        "bench_id": prompt,
        "generator_name": system,
        "scores": scores,
        "parsed": parsed,
    }


def _write_lane_row(folder: Path, prompt: str, scene: Scene, system: str) -> None:
    """Write what a system's search found for a prompt. Now and then that picture is wrong."""
    row = folder / "lanes" / system / f"eval_row_{prompt[-3:]}"
    for name in ("artifacts_files", "sketch_generator"):
        (row / name).mkdir(parents=True)
    shutil.copy(
        folder / "images" / system / f"{prompt}.jpg", row / "sketch_generator/generated_image.jpg"
    )
    wrong = [1] if retrieval_is_wrong(prompt, system) else []
    retrieved = picture(scene.draw, wrong, seed=f"found {system} {prompt}")
    retrieved.save(row / "found.jpg", quality=92)
    manifest = {
        "prompts": {"user_prompt_raw": scene.prompt},
        "reference_images": {"ordered_references": [{"local_path_relative": "found.jpg"}]},
        "generation_context": {"search_executed": True},
    }
    (row / "artifacts_files/s4_generation_manifest.json").write_text(
        json.dumps(manifest), encoding="utf-8"
    )


def _write_prompt(folder: Path, prompt: str, scene: Scene) -> None:
    """Write a prompt's reference, each system's image, the judges' results and any retrievals."""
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
            result = _judge_result(prompt, system, truth, judge)
            path.write_text(json.dumps(result), encoding="utf-8")
    if prompt_number(prompt) % 5 == 0:
        for system in LANES:
            _write_lane_row(folder, prompt, scene, system)


def _write_jsonl(path: Path, records: list[dict[str, Any]]) -> None:
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records), encoding="utf-8")


def write_benchmark(folder: Path, progress: Progress) -> None:
    """Write the images, their metadata and predictions, and one folder of results per judge."""
    all_scenes = scenes()
    (folder / "references").mkdir(parents=True)
    for system in SYSTEMS:
        (folder / "images" / system).mkdir(parents=True)
    with ThreadPoolExecutor(4) as pool:
        jobs = [
            pool.submit(_write_prompt, folder, prompt, scene)
            for prompt, scene in all_scenes.items()
        ]
        for job in progress(jobs, "Drawing"):
            job.result()
    metadata = [_metadata(prompt, scene) for prompt, scene in all_scenes.items()]
    _write_jsonl(folder / "eval_metadata.jsonl", metadata)
    predictions = []
    for system in SYSTEMS:
        for prompt in all_scenes:
            path = f"images/{system}/{prompt}.jpg"
            predictions.append({"bench_id": prompt, "generator": system, "image_path": path})
    _write_jsonl(folder / "predictions.jsonl", predictions)
