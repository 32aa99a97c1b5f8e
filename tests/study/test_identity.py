"""A folder opens only with its own database, and a refusal changes neither."""

import shutil
from pathlib import Path

import pytest

from annotate_app.study import settings
from annotate_app.study.folder import URL_VARIABLE, StudyFolder
from tests.support.disks import files_of
from tests.support.helpers import Rater, cli, contents, exported, make_study, refused, write

RELEASED = Path(__file__).parents[1] / "stored" / "half-rated-0003"
MISMATCH = "do not belong together"


@pytest.fixture
def released(tmp_path):
    """Return a copy of a study that the release stored: in an older format, with no study.id."""
    return shutil.copytree(RELEASED / "study", tmp_path / "released")


@pytest.fixture(params=["variable", "study.yaml", "copied in"])
def attach(request, monkeypatch):
    """Return a function that offers a folder a SQLite file, in one of the three ways."""

    def offer(folder, file):
        if request.param == "variable":
            monkeypatch.setenv(URL_VARIABLE, f"sqlite:///{file}")
        elif request.param == "study.yaml":
            settings.update(folder, (), {"database_url": f"sqlite:///{file}"})
        else:
            shutil.copyfile(file, folder / "study.db")

    return offer


def assert_refused_unchanged(folder, root, words=MISMATCH):
    before = files_of(root)
    assert words in refused("status", folder)
    assert files_of(root) == before


def test_another_studys_database_is_refused_before_it_is_migrated(
    folder, released, attach, tmp_path
):
    attach(folder, released / "study.db")
    assert_refused_unchanged(folder, tmp_path)


def test_a_released_folder_is_not_adopted_by_another_database(folder, released, attach, tmp_path):
    attach(released, folder / "study.db")
    assert_refused_unchanged(released, tmp_path)


def test_a_released_folder_is_not_adopted_by_a_new_study(empty, released, attach, tmp_path):
    attach(released, empty / "study.db")
    assert_refused_unchanged(released, tmp_path)


@pytest.mark.parametrize("name", ["folder", "released"])
def test_an_empty_database_is_refused(name, attach, tmp_path, request):
    folder = request.getfixturevalue(name)
    attach(folder, write(tmp_path / "empty.db", ""))
    assert_refused_unchanged(folder, tmp_path, "the database is empty")


def test_a_left_over_log_is_not_merged_into_a_database_that_was_copied_in(
    study, released, tmp_path
):
    cli("plan", study.folder)
    crashed = shutil.copytree(study.folder, tmp_path / "crashed")
    shutil.copyfile(released / "study.db", crashed / "study.db")
    assert_refused_unchanged(crashed, crashed)


@pytest.mark.parametrize("mishap", ["lost images", "killed import"])
def test_a_released_study_opens_and_keeps_its_settings_file(released, mishap):
    images = sorted(released.glob("images/*/*"))
    if mishap == "lost images":
        for image in images[1:]:
            image.unlink()
    else:
        write(released / "images" / "00" / f"{'0' * 64}.png", "never committed")
    with StudyFolder(released) as study:
        assert (released / "study.id").read_text().strip() == study.uid
    assert (released / "study.yaml").read_bytes() == (RELEASED / "study/study.yaml").read_bytes()


def test_the_remedy_for_a_released_folder_that_is_wrongly_refused_works(released):
    next(released.glob("images/*/*")).unlink()
    write(released / "images" / "00" / f"{'0' * 64}.png", "never committed")
    uid = refused("status", released).split("write ")[1].split()[0]
    write(released / "study.id", uid, "utf-8-sig")
    cli("status", released)


def test_a_copy_a_backup_and_a_restored_database_belong_to_the_study(folder, tmp_path):
    cli("backup", folder, "--out", tmp_path / "backup")
    cli("plan", folder)
    shutil.copytree(folder, tmp_path / "copy")
    assert contents(tmp_path / "copy") == contents(folder)
    shutil.copyfile(tmp_path / "backup" / "study.db", folder / "study.db")
    assert contents(tmp_path / "backup") == contents(folder)


def test_a_backup_says_that_the_variable_leads_away_from_it(folder, tmp_path, monkeypatch):
    cli("backup", folder, "--out", tmp_path / "backup")
    monkeypatch.setenv(URL_VARIABLE, f"sqlite:///{folder / 'study.db'}")
    assert "study.db is not used" in cli("status", tmp_path / "backup")
    assert "study.db is not used" not in cli("status", folder)


def test_a_released_folder_without_images_is_told_apart_by_its_systems(
    empty, tmp_path, monkeypatch
):
    cli("import", empty, write(tmp_path / "p.csv", "id,prompt\np,A cat"))
    cli("import", empty, write(tmp_path / "r.csv", "prompt_id,system,rater,score\np,one,ann,1"))
    monkeypatch.setenv(URL_VARIABLE, f"sqlite:///{empty / 'study.db'}")
    stranger = write(tmp_path / "stranger" / "study.yaml", "systems: {other: {}}").parent
    assert_refused_unchanged(stranger, tmp_path)
    twin = write(tmp_path / "twin" / "study.yaml", "systems: {one: {}}").parent
    assert "The folder now belongs to study" in cli("status", twin)


def test_two_studies_on_postgres_are_kept_apart(postgres, released, tmp_path, monkeypatch):
    monkeypatch.setenv(URL_VARIABLE, postgres.new_database())
    first = make_study(tmp_path / "first")
    monkeypatch.setenv(URL_VARIABLE, postgres.new_database())
    assert_refused_unchanged(first, tmp_path, "the database is empty")
    second = make_study(tmp_path / "second")  # which shows that the database stayed empty
    assert_refused_unchanged(first, tmp_path)
    (released / "study.db").unlink()
    assert_refused_unchanged(released, tmp_path)
    (second / "study.id").unlink()
    assert "The folder now belongs to study" in cli("status", second)


def test_a_folder_that_the_release_moved_is_known_by_the_database_that_it_kept(
    postgres, folder, tmp_path, monkeypatch
):
    cli("plan", folder)
    with StudyFolder(folder) as study:
        Rater(study, "ann").work(1)
    ratings = exported(folder)
    cli("move", folder, "--to", postgres.new_database())
    (folder / "study.id").unlink()
    monkeypatch.setenv(URL_VARIABLE, postgres.new_database())
    make_study(tmp_path / "same-images")
    assert_refused_unchanged(folder, tmp_path)
    monkeypatch.delenv(URL_VARIABLE)
    assert exported(folder) == ratings
