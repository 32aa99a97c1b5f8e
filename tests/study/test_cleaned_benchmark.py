"""Scores land on the right checklist items after items are dropped or rewritten."""

import json

import pytest
from sqlalchemy import select

from annotate_app.db.models import Criterion, JudgeScore
from annotate_app.study.decisions.checklist_edits import decide
from annotate_app.study.folder import StudyFolder
from tests.support.helpers import cli, contents, refused, write, write_lines
from tests.support.kinds import quick_then_slow

ITEMS = ["red", "round", "red", "large"]


@pytest.fixture
def study(empty, tmp_path):
    record = {"bench_id": "p", "user_prompt": "A ball", "verification_checklist": ITEMS}
    cli("import", empty, write_lines(tmp_path / "eval_metadata.jsonl", [record]))
    with StudyFolder(empty) as opened:
        yield opened


@pytest.fixture
def cleaned(study):
    """Return the study once its checklist is: round, red, huge."""
    decide(study, "p", "checklist:0", "drop")
    decide(study, "p", "checklist:3", "rewrite", "huge")
    return study


def result(study, texts):
    """Write a SearchGen result that scores each item with its number."""
    content = {
        "success": True,
        "bench_id": "p",
        "generator_name": "base",
        "scores": {f"checklist:{number}": number for number in range(len(texts))},
        "parsed": {"checklist_scores": [{"item": text} for text in texts]},
    }
    return write(study.folder.parent / "augmented_parsed_result_x.json", json.dumps(content))


def numbers_only(study, length, kind="judge"):
    """Write a table that scores each item with its number, and gives no text."""
    lines = [f"p,base,{kind},vlm,checklist:{number},{number}" for number in range(length)]
    header = "prompt_id,system,kind,rater,criterion,score"
    return write(study.folder.parent / "scores.csv", "\n".join([header, *lines]))


def stored(study):
    """Return the number and text of the item that got the score 0, 1, 2 and so on."""
    query = select(Criterion.key, Criterion.text).join(JudgeScore).order_by(JudgeScore.value)
    with study.db.read() as session:
        return [f"{key[-1]} {text}" for key, text in session.execute(query)]


ON_ORIGINAL = ["0 red", "1 round", "2 red", "3 large"]
ON_CLEANED = ["1 round", "2 red", "3 huge"]


@pytest.mark.parametrize(
    ("texts", "wanted"),
    [
        (["Round.", "red", "huge"], ON_CLEANED),
        (["round", "red", "it is very big"], ON_CLEANED),
        (ITEMS, ON_ORIGINAL),
    ],
)
def test_results_are_matched_by_text(cleaned, texts, wanted):
    cli("import", cleaned.folder, result(cleaned, texts))
    assert stored(cleaned) == wanted


def test_a_table_may_give_the_text(cleaned, tmp_path):
    table = "prompt_id,system,criterion,criterion_text,score\np,base,checklist:0,round,0\n"
    cli("import", cleaned.folder, write(tmp_path / "t.csv", table), "--judge", "vlm")
    assert stored(cleaned) == ["1 round"]


def test_a_result_for_another_checklist_is_refused(study):
    other = result(study, ["round", "blue"])
    assert "unknown checklist item 'blue'" in refused("import", study.folder, other)
    cli("import", study.folder, other, "--skip-unknown")
    assert stored(study) == ["1 round"]


@pytest.mark.parametrize(
    ("flag", "wanted"), [("cleaned", ON_CLEANED), ("original", ON_ORIGINAL[:3])]
)
def test_numbers_alone_are_refused_until_the_benchmark_is_named(cleaned, flag, wanted):
    before = contents(cleaned.folder)
    table = numbers_only(cleaned, 3)
    assert f"--checklist {flag}" in refused("import", cleaned.folder, table)
    assert contents(cleaned.folder) == before
    cli("import", cleaned.folder, table, "--checklist", flag)
    assert stored(cleaned) == wanted
    assert "Nothing new" in cli("import", cleaned.folder, table)


def test_numbers_that_only_the_original_has_need_no_flag(cleaned):
    table = numbers_only(cleaned, 4)
    assert "do not fit the cleaned" in refused(
        "import", cleaned.folder, table, "--checklist", "cleaned"
    )
    cli("import", cleaned.folder, table)
    assert stored(cleaned) == ON_ORIGINAL


def test_numbers_of_an_earlier_cleaned_benchmark_are_not_taken_for_the_original(cleaned):
    decide(cleaned, "p", "checklist:2", "drop")
    assert "unclear which one" in refused("import", cleaned.folder, numbers_only(cleaned, 3))


def test_dropping_the_last_item_leaves_nothing_in_doubt(study):
    decide(study, "p", "checklist:3", "drop")
    cli("import", study.folder, numbers_only(study, 3))
    assert stored(study) == ON_ORIGINAL[:3]


def test_ratings_from_before_a_rewrite_can_be_imported_again(study):
    table = numbers_only(study, 4, "human")
    cli("import", study.folder, table)
    decide(study, "p", "checklist:1", "rewrite", "a sphere")
    assert "Nothing new" in cli("import", study.folder, table)


BENCHMARKS = {
    "searchgen.jsonl": '{"bench_id": "p", "user_prompt": "A", "verification_checklist": ["a", "b"]}',
    "table.csv": "prompt_id,prompt,checklist\np,A,a|b",
    "geneval.jsonl": '{"prompt_id": "p", "prompt": "A", "include": '
    '[{"class": "cat", "count": 1}, {"class": "dog", "count": 1}]}',
}


@pytest.mark.parametrize("name", quick_then_slow(*BENCHMARKS))
def test_a_study_accepts_its_own_cleaned_benchmark(empty, tmp_path, name):
    original = write(tmp_path / name, BENCHMARKS[name])
    cli("import", empty, original)
    with StudyFolder(empty) as study:
        cli("import", empty, numbers_only(study, 2, "human"))
        decide(study, "p", "checklist:0", "drop")
        cli("export", empty, "benchmark", "--out", earlier := tmp_path / f"earlier-{name}")
        decide(study, "p", "checklist:1", "rewrite", "new words")
        cli("export", empty, "benchmark", "--out", latest := tmp_path / f"latest-{name}")
    before = contents(empty)
    for path in (latest, earlier, original):
        assert "Nothing new" in cli("import", empty, path)
    assert contents(empty) == before
