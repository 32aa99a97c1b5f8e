"""Studies stored by earlier releases open, migrate, and give what they gave then."""

import json
import shutil

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select, text
from sqlalchemy.exc import DBAPIError

from annotate_app.db.models import Base, Judgment
from annotate_app.study.folder import StudyFolder
from annotate_app.study.storage import migrate
from tests.stored.make import EXPORTS, HERE, figures
from tests.support.counting import assert_counts_are_exact
from tests.support.helpers import Rater, cli, findings, read_csv

STORED = sorted(HERE.glob("format-*"))


@pytest.fixture(params=STORED, ids=lambda path: path.name)
def stored(request):
    return request.param


@pytest.fixture
def opened(stored, tmp_path):
    with StudyFolder(shutil.copytree(stored / "study", tmp_path / "study")) as study:
        yield study


def test_opening_migrates_to_the_models_after_a_backup(stored, opened):
    head = migrate.revisions()[-1]
    assert opened.db.revision() == head
    assert len(list(opened.folder.glob("backups/*.db"))) == (stored.name != f"format-{head}")
    with opened.db.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []
    with pytest.raises(DBAPIError, match="append-only"), opened.db.write() as session:
        session.execute(text("DELETE FROM answers"))
    assert "All is well" in cli("check", opened.folder)
    assert_counts_are_exact(opened)


def test_every_export_is_whole(stored, opened, tmp_path):
    """A later release may add columns."""
    for what in EXPORTS:
        cli("export", opened.folder, what, "--out", out := tmp_path / f"{what}.csv")
        expected = read_csv(stored / "expected" / out.name)
        assert [{key: row[key] for key in expected[0]} for row in read_csv(out)] == expected, what


def test_the_report_gives_the_same_figures(stored, opened):
    expected = json.loads((stored / "expected/figures.json").read_text())
    # Releases up to format 0003 left single ratings out of AC1 and AC2. Their rounding also parted
    # some ties, and gave a correlation to a judge whose gain is the same on every rated prompt.
    if stored.name <= "format-0003":
        expected |= json.loads((HERE / "corrected_figures.json").read_text())
    sections = {path.split("/")[1] for path in expected}
    assert sections >= {"contrasts", "checklist", "side_by_side", "retrieval", "adjudication"}
    found = figures(findings(opened.folder))
    assert {path: found.get(path) for path in expected} == pytest.approx(expected, abs=1e-6)


def test_corrections_and_gold_are_kept_and_rating_can_go_on(opened):
    with opened.db.read() as session:
        kept = set(session.execute(select(Judgment.task, Judgment.revision)))
    assert kept >= {("score", 1), ("score", 2), ("gold", 1)}
    cli("exclude", opened.folder, "simulated-3", "--reason", "To free their blocks")
    cli("invite", opened.folder, "ann", "--tasks", "score")
    assert set(Rater(opened, "ann").work()) == {"p0", "p1", "p2", "p3"}


def test_a_study_is_stored_in_the_newest_format():
    assert STORED[-1].name == f"format-{migrate.revisions()[-1]}"
