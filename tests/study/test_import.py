import json
import shutil

import pytest
from PIL import Image
from sqlalchemy import select

from annotate_app.db import models
from annotate_app.study.folder import StudyFolder
from tests.support.helpers import (
    SYSTEMS,
    Rater,
    cli,
    contents,
    exported,
    findings,
    paint,
    read_lines,
    refused,
    result_path,
    write,
    write_lines,
)

BASE, TUNED = SYSTEMS
HEADER = "prompt_id,system,rater,criterion,score\n"


def stored(folder, *columns):
    with StudyFolder(folder) as study, study.db.read() as session:
        return [tuple(row) for row in session.execute(select(*columns))]


def edit_result(bench, **changes):
    path = result_path(bench, TUNED, "p1")
    write(path, json.dumps(json.loads(path.read_text()) | changes))


def edit_prompt(bench, **changes):
    records = read_lines(bench / "eval_metadata.jsonl")
    write_lines(bench / "eval_metadata.jsonl", [records[0] | changes, *records[1:]])


def test_a_benchmark_imports_whole_and_a_second_time_changes_nothing(database, empty, bench):
    first = cli("import", empty, bench)
    assert "Added: 4 prompts, 8 images, 2 systems, 1 judge, 8 judge results" in first
    before = contents(empty)
    assert "Already there: 4 prompts, 8 images, 8 judge results" in cli("import", empty, bench)
    assert contents(empty) == before


def test_the_parts_import_one_by_one_with_the_same_result(empty, bench, tmp_path):
    for part in ("eval_metadata.jsonl", f"images/{BASE}", f"images/{TUNED}", "results"):
        cli("import", empty, bench / part)
    cli("init", whole := tmp_path / "other" / "study")
    cli("import", whole, bench)
    assert findings(empty) == findings(whole)


def test_a_dry_run_counts_and_changes_nothing(database, empty, bench):
    before = contents(empty)
    assert "Would add: 4 prompts, 8 images" in cli("import", empty, bench, "--dry-run")
    assert contents(empty) == before


def test_missing_unreadable_and_failed_are_skipped_and_named(empty, bench):
    (bench / f"images/{BASE}/p0.png").unlink()
    write(bench / f"images/{BASE}/p1.png", "not a picture")
    cut = bench / f"images/{BASE}/p2.png"
    Image.effect_noise((64, 64), 50).save(cut)
    cut.write_bytes(cut.read_bytes()[:2000])
    (bench / "references/p3.png").unlink()
    write(result_path(bench, TUNED, "p1"), '{"success": false, "error": "timed out"}')
    output = cli("import", empty, bench)
    assert f"Skipped, missing image (1):\n  {BASE}/p0" in output
    assert "Skipped, unreadable image (2)" in output and "truncated" in output
    assert "Skipped, missing reference (1):\n  p3" in output
    assert f"Skipped, failed judge result (1):\n  {TUNED}/p1 (timed out)" in output
    report = findings(empty)
    assert [system["judges"]["judge"]["n"] for system in report["systems"]] == [4, 3]
    assert any("failed on 1 image" in warning for warning in report["warnings"])


def test_a_failure_is_forgotten_once_the_judge_succeeds(empty, bench):
    good = result_path(bench, TUNED, "p1").read_text()
    edit_result(bench, success=False)
    cli("import", empty, bench)
    write(result_path(bench, TUNED, "p1"), good)
    cli("import", empty, bench)
    assert stored(empty, models.JudgeFailure.reason) == []


def append(path, text):
    write(path, path.read_text() + text)


MALFORMED = {
    "broken line": (
        lambda b: append(b / "eval_metadata.jsonl", '{"bench_id": "p9", \n'),
        ["eval_metadata.jsonl, row 5", "not valid JSON"],
    ),
    "unknown id": (
        lambda b: append(
            b / "predictions.jsonl", '{"bench_id":"p11","generator":"x","image_path":"a.png"}'
        ),
        ["predictions.jsonl, row 9", "'p11'", "Did you mean 'p1'"],
    ),
    "judge off the scale": (
        lambda b: edit_result(b, scores={"checklist:0": 3.5}),
        ["augmented_parsed_result_x.json", "3.5", "0 to 3"],
    ),
    "unknown row": (lambda b: edit_result(b, scores={"checklist:7": 1}), ["'checklist:7'"]),
    "half an emoji": (
        lambda b: edit_prompt(b, user_prompt="a \ud83d"),
        ["row 1", "half of an emoji"],
    ),
    "no text": (lambda b: edit_prompt(b, user_prompt=None), ["row 1", "user_prompt"]),
    "checklist as text": (lambda b: edit_prompt(b, verification_checklist="a"), ["must be a list"]),
    "repeated id": (lambda b: edit_prompt(b, bench_id="p1"), ["row 2", "row 1", "own id"]),
    "escaping reference": (
        lambda b: edit_prompt(b, visual_reference_slots=[{"relative_path": "../x.png"}]),
        ["row 1", "outside the benchmark's folder"],
    ),
    "rater off the scale": (
        lambda b: write(
            b / "r.csv", f"{HEADER}p0,{BASE},ann,checklist:0,1\np1,{BASE},ann,checklist:0,4"
        ),
        ["r.csv, row 3", "outside the scale"],
    ),
    "between the steps": (
        lambda b: write(b / "r.csv", f"{HEADER}p0,{BASE},ann,checklist:0,1.2"),
        ["r.csv, row 2", "steps are 0.5"],
    ),
    "not a number": (
        lambda b: write(b / "r.csv", f"{HEADER}p0,{BASE},ann,checklist:0,inf"),
        ["'inf'"],
    ),
    "two answers": (
        lambda b: write(
            b / "r.csv", f"{HEADER}p0,{BASE},ann,checklist:0,1\np0,{BASE},ann,Checklist:0,2"
        ),
        ["r.csv, row 3", "r.csv, row 2"],
    ),
    "short row": (lambda b: write(b / "r.csv", f"{HEADER}p0,{BASE},ann"), ["row 2", "3 cells"]),
    "long row": (
        lambda b: write(b / "r.csv", f"{HEADER}p0,{BASE},ann,checklist:0,1,5"),
        ["6 cells"],
    ),
    "open quote": (lambda b: write(b / "r.csv", f'{HEADER}p0,"{BASE},ann\np1,a,b,c,1'), ["quotes"]),
}


@pytest.mark.parametrize("fault", MALFORMED)
def test_malformed_input_is_named_and_leaves_the_study_unchanged(empty, bench, fault):
    damage, words = MALFORMED[fault]
    damage(bench)
    before = contents(empty)
    message = refused("import", empty, bench)
    assert all(word in message for word in words), message
    assert contents(empty) == before


def test_unknown_ids_can_be_skipped(folder, tmp_path):
    for name in ("p0", "grid"):
        paint(tmp_path / "new" / f"{name}.png", "red")
    output = cli("import", folder, tmp_path / "new", "--skip-unknown")
    assert "Added: 1 image, 1 system" in output
    assert "Skipped, unknown prompt id (1):\n  grid" in output
    assert "Skipped, no image (3)" in output


def test_a_link_cannot_carry_a_reference_out_of_its_folder(empty, bench, tmp_path):
    (bench / "references/p1.png").unlink()
    (bench / "references/p1.png").symlink_to(paint(tmp_path / "private.png", "red"))
    assert "outside the benchmark's folder" in refused("import", empty, bench)


def test_ids_stay_as_typed(empty, tmp_path):
    cli("import", empty, write(tmp_path / "p.csv", "id,text\n007,a\nNA,b\n1e5,c\n7,d\n"))
    assert sorted(stored(empty, models.Prompt.key)) == [("007",), ("1e5",), ("7",), ("NA",)]


def test_a_table_of_prompts_brings_checklists_references_tags_and_splits(empty, tmp_path):
    paint(tmp_path / "refs" / "a.png", "red")
    table = "prompt_id,prompt,checklist,references,Domain,split\n"
    table += 'p,A cat,"one; two\nthree",refs\\a.png|Cats purr,x|y,Train'
    cli("import", empty, write(tmp_path / "p.csv", table))
    assert stored(empty, models.Prompt.tags, models.Prompt.split) == [
        ({"domain": ["x", "y"]}, "train")
    ]
    rows = stored(empty, models.Criterion.key, models.Criterion.text)
    assert rows[-2:] == [("checklist:0", "one; two"), ("checklist:1", "three")]
    assert stored(empty, models.Reference.kind, models.Reference.text) == [
        ("picture", ""),
        ("passage", "Cats purr"),
    ]


CLEAN = f"{HEADER}p0,{BASE},ann,checklist:0,1.5\np1,{BASE},zoë,image_quality,3\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        "Ratings, second round\n\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
        CLEAN.replace(HEADER, "Prompt ID,SYSTEM,Rater,Criterion,Score\n").replace(
            "image_q", "Image Q"
        ),
        CLEAN + CLEAN,
    ],
)
def test_tables_as_people_save_them_give_the_clean_result(folder, tmp_path, text):
    cli("import", folder, write(tmp_path / "r.csv", text))
    assert [(r["prompt_id"], r["rater"], r["criterion"], r["score"]) for r in exported(folder)] == [
        ("p0", "ann", "checklist:0", "1.5"),
        ("p1", "zoë", "rubric:image_quality", "3.0"),
    ]


def test_not_applicable_cant_tell_and_empty_are_three_things_and_none_is_zero(folder, tmp_path):
    rows = {
        "checklist:0": "3",
        "checklist:1": "can't tell",
        "text_rendering": "N/A",
        "image_quality": "",
    }
    table = HEADER + "".join(f"p0,{BASE},ann,{key},{score}\n" for key, score in rows.items())
    assert "Skipped, empty score (1)" in cli("import", folder, write(tmp_path / "r.csv", table))
    assert {row["criterion"]: (row["state"], row["score"]) for row in exported(folder)} == {
        "checklist:0": ("scored", "3.0"),
        "checklist:1": ("cant_tell", ""),
        "rubric:text_rendering": ("not_applicable", ""),
    }
    assert findings(folder)["systems"][0]["human"]["value"] == 100


def test_ratings_of_one_image_may_come_in_several_files(database, folder, tmp_path):
    for key in ("checklist:0", "checklist:1"):
        cli("import", folder, write(tmp_path / "r.csv", f"{HEADER}p0,{BASE},ann,{key},1"))
    assert [row["criterion"] for row in exported(folder)] == ["checklist:0", "checklist:1"]


def test_a_changed_rating_is_refused_or_becomes_a_revision(database, folder, tmp_path):
    cli("import", folder, write(tmp_path / "r.csv", f"{HEADER}p0,{BASE},ann,checklist:0,1"))
    changed = write(tmp_path / "r.csv", f"{HEADER}p0,{BASE},ann,checklist:0,2")
    assert "--update" in refused("import", folder, changed)
    cli("import", folder, changed, "--update")
    assert [row["score"] for row in exported(folder)] == ["2.0"]
    assert sorted(stored(folder, models.Answer.value)) == [(1,), (2,)]


@pytest.mark.parametrize(
    "change",
    [
        lambda b: edit_prompt(b, user_prompt="Another"),
        lambda b: edit_prompt(b, verification_checklist=["count < 3", "count > 3"]),
        lambda b: edit_prompt(b, text_knowledge_slots=[{"entity": "New"}]),
        lambda b: paint(b / f"images/{BASE}/p0.png", "white"),
    ],
)
def test_a_change_to_something_rated_is_refused_whole(study, bench, change):
    cli("plan", study.folder)
    Rater(study, "ann").work()
    change(bench)
    before = contents(study.folder)
    assert "already" in refused("import", study.folder, bench, "--judge", "vlm", "--update")
    assert contents(study.folder) == before


def test_an_unrated_checklist_gets_a_new_version(folder, bench):
    edit_prompt(bench, verification_checklist=["count > 4", "count < 3"])
    assert "--update" in refused("import", folder, bench / "eval_metadata.jsonl")
    assert "Changed: 1 prompt" in cli("import", folder, bench / "eval_metadata.jsonl", "--update")
    columns = models.Criterion.text, models.Criterion.version, models.Criterion.status
    assert {("count > 3", 1, "superseded"), ("count > 4", 2, "current")} <= set(
        stored(folder, *columns)
    )


def test_a_replaced_image_loses_the_judges_scores_of_the_old_one(folder, bench):
    paint(bench / f"images/{BASE}/p0.png", "white")
    cli("import", folder, bench / "predictions.jsonl", "--update")
    assert findings(folder)["systems"][0]["judges"]["vlm"]["n"] == 3


def test_judges_keep_their_own_scales(database, folder, tmp_path):
    table = write(tmp_path / "j.csv", f"prompt_id,system,score\np0,{BASE},0.25\np1,{BASE},0.75")
    cli("import", folder, table, "--judge", "vqa", "--judge-scale", 0, 1)
    cli("import", folder, table, "--judge", "clip", "--judge-unscaled")
    judges = findings(folder)["systems"][0]["judges"]
    assert (judges["vqa"]["value"], judges["clip"]["value"]) == (50, 0.5)
    assert "on another scale (0 to 1; here 0 to 2)" in refused(
        "import", folder, table, "--judge", "vqa", "--judge-scale", 0, 2
    )


def test_a_study_can_be_moved_and_needs_no_source(folder, bench, tmp_path):
    before = findings(folder)
    shutil.rmtree(bench)
    (tmp_path / "elsewhere").mkdir()
    moved = folder.rename(tmp_path / "elsewhere" / "study")
    assert findings(moved) == before
    cli("plan", moved)
    with StudyFolder(moved) as study:
        assert len(Rater(study, "ann").work()) == 4


def test_link_leaves_images_in_place(empty, bench):
    cli("import", empty, bench, "--link")
    assert contents(empty)[1] == []
    cli("plan", empty)
    with StudyFolder(empty) as study:
        assert len(Rater(study, "ann").work()) == 4


def test_importing_again_restores_lost_files(folder, bench):
    before = contents(folder)[1]
    shutil.rmtree(folder / "images")
    assert "Changed: 10 lost files" in cli("import", folder, bench, "--judge", "vlm")
    assert contents(folder)[1] == before


def test_system_renames_the_only_one_and_picks_one_of_several(empty, bench):
    cli("import", empty, bench / "eval_metadata.jsonl")
    assert "holds several" in refused("import", empty, bench / "predictions.jsonl", "--system", "x")
    cli("import", empty, bench / "predictions.jsonl", "--system", TUNED)
    cli("import", empty, bench / "results" / BASE, "--system", "renamed")
    assert sorted(stored(empty, models.System.name)) == [(TUNED,), ("renamed",)]
