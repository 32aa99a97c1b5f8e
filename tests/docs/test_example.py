"""`example` and `simulate`: simulated ratings reach the example's study, and no other."""

import shutil

import pytest

from annotate_app.study.folder import StudyFolder
from tests.support.helpers import Rater, cli, contents, exported, findings, paint, refused, write


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example") / "files"
    cli("example", folder)
    return folder


def start_study(folder, example, protocol):
    cli("init", folder, "--protocol", protocol)
    cli("import", folder, example / "prompts.csv")
    cli("import", folder, example / "images")
    return folder


@pytest.fixture(scope="module")
def imported(example):
    folder = start_study(example.parent / "study", example, "alignment")
    cli("import", folder, example / "judge.csv", "--judge", "vlm", "--judge-scale", 0, 1)
    return folder


@pytest.fixture
def unplanned(imported, tmp_path):
    return shutil.copytree(imported, tmp_path / "study")


def assert_refused_unchanged(folder, message):
    before = contents(folder)
    assert message in refused("simulate", folder)
    assert contents(folder) == before


def test_example_overwrites_nothing(tmp_path):
    mine = write(tmp_path / "prompts.csv", "my prompts")
    assert "is not empty" in refused("example", tmp_path)
    assert list(tmp_path.iterdir()) == [mine]
    assert mine.read_text() == "my prompts"


def test_a_real_study_is_refused(folder):
    cli("plan", folder)
    assert_refused_unchanged(folder, "is not the example's")


def test_another_prompt_under_an_example_id_is_refused(tmp_path):
    cli("init", tmp_path / "study", "--protocol", "alignment")
    cli("import", tmp_path / "study", write(tmp_path / "p.csv", "id,prompt\np01,A cat\n"))
    assert_refused_unchanged(tmp_path / "study", "Prompt p01 is not the example's")


@pytest.mark.parametrize("system", ["tuned", "mine"])
def test_one_real_image_of_an_example_prompt_is_refused(unplanned, tmp_path, system):
    paint(tmp_path / "outputs" / system / "p07.jpg", "red")
    cli("import", unplanned, tmp_path / "outputs", "--update")
    cli("plan", unplanned, "--compare", "base", "tuned")
    assert_refused_unchanged(unplanned, f"prompt p07 by {system} is not the example's")


def test_another_protocol_is_refused(example, tmp_path):
    folder = start_study(tmp_path / "study", example, "searchgen")
    cli("plan", folder)
    assert_refused_unchanged(folder, "--protocol alignment")


def test_a_missing_or_closed_plan_is_refused(unplanned):
    assert_refused_unchanged(unplanned, "no open plan")
    cli("plan", unplanned)
    cli("plan", unplanned, "--close")
    assert_refused_unchanged(unplanned, "no open plan")


def test_simulated_raters_finish_what_a_person_left_half_done(unplanned):
    cli("plan", unplanned, "--prompts", 4, "--raters", 3)
    with StudyFolder(unplanned) as study:
        person = Rater(study, "me")
        block = person.claim()
        person.submit(block, block["items"][0])

    cli("simulate", unplanned)
    assert "4 of 4 prompts complete" in cli("status", unplanned)
    ratings = exported(unplanned)
    marks = {(row["rater"], row["simulated"].lower()) for row in ratings}
    assert marks == {("me", "false"), *((f"simulated-{n}", "true") for n in (1, 2, 3))}
    assert len(ratings) == 1 + 4 * 2 * 3

    assert "simulated-1 rated 0 images" in cli("simulate", unplanned)
    assert exported(unplanned) == ratings


def test_the_reader_cannot_change_the_tutorials_verdict_with_one_prompt(unplanned):
    cli("plan", unplanned, "--prompts", 40)
    with StudyFolder(unplanned) as study:
        agrees_with_the_judge = {"base": 1, "tuned": 5}
        Rater(study, "me").work(1, lambda prompt, system: agrees_with_the_judge[system])
    cli("simulate", unplanned)
    assert findings(unplanned)["contrasts"][0]["verdict"] == "inflated"
