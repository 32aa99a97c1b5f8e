"""On a full disk a command says so, leaves nothing behind, and can still read the study."""

import shutil
from pathlib import Path

import pytest

from tests.support.disks import fill, small_disk
from tests.support.helpers import Rater, cli, contents, exported, refused

RELEASED = Path(__file__).parents[1] / "stored" / "half-rated-0003"
pytestmark = [
    pytest.mark.crash,
    pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning"),
]


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk") as folder:
        yield folder


@pytest.fixture
def rated(study):
    cli("plan", study.folder)
    Rater(study, "ann").work(2)
    study.close()
    return study.folder


def test_a_backup_that_does_not_fit_leaves_nothing(database, rated, disk, tmp_path):
    cli("backup", rated, "--out", tmp_path / "whole")
    database_size = (tmp_path / "whole" / "study.db").stat().st_size
    for room in (0, database_size // 2, database_size + 20_000):
        filler = fill(disk, leaving=room)
        assert "no room for the backup" in refused("backup", rated, "--out", disk / "new" / "copy")
        assert list(disk.iterdir()) == [filler]


@pytest.mark.parametrize("name", ["r.csv", "r.xlsx", "r.parquet", "r.jsonl", "release"])
def test_an_export_that_does_not_fit_leaves_nothing(rated, disk, name):
    filler = fill(disk)
    what = "release" if name == "release" else "ratings"
    assert "the disk is full" in refused("export", rated, what, "--out", disk / name)
    assert list(disk.iterdir()) == [filler]


def test_a_report_that_does_not_fit_says_so(rated, disk):
    fill(disk)
    assert "disk is full" in refused("report", rated, "--out", disk / "report")


@pytest.mark.parametrize("room", [0, 8192, 100_000])
def test_init_can_be_repeated_once_there_is_room(disk, room):
    filler = fill(disk, leaving=room)
    assert "disk is full" in refused("init", disk / "new")
    filler.unlink()
    cli("init", disk / "new")


def test_a_study_on_a_full_disk_can_be_backed_up_to_another(rated, disk, tmp_path):
    folder = shutil.copytree(rated, disk / "study")
    filler = fill(disk)
    cli("backup", folder, "--out", tmp_path / "copy")
    assert "disk is full" in refused("invite", folder, "bo")
    filler.unlink()
    assert contents(tmp_path / "copy") == contents(folder) == contents(rated)


def test_an_upgrade_without_room_for_its_backup_is_put_off(disk, tmp_path):
    folder = shutil.copytree(RELEASED / "study", disk / "study")
    filler = fill(disk, leaving=50_000)
    cli("backup", folder, "--out", tmp_path / "copy")
    assert not (folder / "backups").exists()
    filler.unlink()
    assert exported(folder) == exported(tmp_path / "copy")
