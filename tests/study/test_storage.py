import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import inspect, text
from sqlalchemy.exc import DBAPIError, IntegrityError

from annotate_app.db.models import Base
from annotate_app.study.folder import StudyFolder
from annotate_app.study.storage import migrate
from tests.support.helpers import Rater, cli, exported, findings, refused, write

PROTOCOL = """
scale: {low: 1, high: 5}
components:
  match: {question: It matches., weight: 3}
  looks: {question: It looks good., may_not_apply: true}
"""


@pytest.fixture
def rated(database, study):
    cli("plan", study.folder)
    Rater(study, "ann").work(1)
    return study


def test_the_migrations_make_exactly_the_models(database, study):
    with study.db.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_the_migrations_can_be_undone(database, study):
    config = Config()
    config.set_main_option("script_location", str(migrate.SCRIPTS))
    with study.db.write() as session:
        config.attributes["connection"] = session.connection()
        command.downgrade(config, "base")
    assert inspect(study.db.engine).get_table_names() == ["alembic_version"]


def test_sqlite_is_set_up_for_durability(study):
    with study.db.read() as session:
        found = [
            session.scalar(text(f"PRAGMA {name}"))
            for name in ("journal_mode", "foreign_keys", "synchronous")
        ]
    assert found == ["wal", 1, 2]


def test_judgments_can_be_neither_changed_nor_deleted_nor_orphaned(rated):
    for statement in (
        "UPDATE answers SET value = 0",
        "DELETE FROM answers",
        "UPDATE judgments SET comment = 'x'",
        "DELETE FROM judgments",
    ):
        with pytest.raises(DBAPIError, match="append-only"), rated.db.write() as session:
            session.execute(text(statement))
    for table in ("raters", "images", "criteria", "items", "files"):
        with pytest.raises(IntegrityError), rated.db.write() as session:
            session.execute(text(f"DELETE FROM {table}"))


def test_a_study_from_a_newer_release_is_refused(database, study):
    with study.db.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    assert "newer release" in refused("status", study.folder)


def test_opening_an_older_study_backs_it_up_and_migrates(rated, tmp_path, monkeypatch):
    before, head = exported(rated.folder), migrate.revisions()[-1]
    scripts = tmp_path / "scripts"
    for path in [migrate.SCRIPTS / "env.py", *migrate.SCRIPTS.glob("versions/0*.py")]:
        write(scripts / path.relative_to(migrate.SCRIPTS), path.read_text())
    write(
        scripts / "versions" / "9000_next.py",
        f"from alembic import op\nrevision, down_revision = '9000', '{head}'\n"
        "def upgrade():\n    op.execute('CREATE TABLE later (id integer)')\n",
    )
    monkeypatch.setattr(migrate, "SCRIPTS", scripts)
    with StudyFolder(rated.folder) as reopened:
        assert reopened.db.revision() == "9000"
    [backup] = (rated.folder / "backups").iterdir()
    assert backup.name.startswith(f"format-{head}") and backup.stat().st_size > 10_000
    assert exported(rated.folder) == before


def test_a_lost_database_is_not_silently_replaced(folder):
    (folder / "study.db").unlink()
    assert "study.db is missing" in refused("status", folder)


def test_init_never_overwrites(folder):
    assert "already holds a study" in refused("init", folder)


@pytest.fixture
def own(tmp_path):
    cli("init", tmp_path / "own", "--protocol", write(tmp_path / "mine.yaml", PROTOCOL))
    (tmp_path / "mine.yaml").unlink()
    write(tmp_path / "in/p.csv", "id,prompt\np,A cat")
    write(
        tmp_path / "in/r.csv",
        "prompt_id,system,rater,criterion,score\np,s,ann,match,5\np,s,ann,looks,1",
    )
    cli("import", tmp_path / "own", tmp_path / "in")
    return tmp_path / "own"


def test_a_users_protocol_needs_no_code(own):
    assert findings(own)["systems"][0]["human"]["value"] == 75


def test_rewording_a_row_leaves_old_answers_with_the_old_words(own):
    write(own / "protocol.yaml", PROTOCOL.replace("It matches.", "It fits."))
    assert [row["version"] for row in exported(own)] == ["1", "1"]
    with StudyFolder(own) as study, study.db.read() as session:
        versions = session.execute(
            text("SELECT text, status FROM criteria WHERE key = 'match' ORDER BY version")
        )
        assert versions.all() == [("It matches.", "superseded"), ("It fits.", "current")]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("high: 5", "high: 7", "scale changed"),
        ("looks:", "style:", "lost its component 'looks'"),
        ("weight:", "wieght:", "Did you mean 'weight'?"),
        ("{low", "{{low", "not valid YAML"),
    ],
)
def test_a_protocol_edit_that_would_misread_scores_is_refused(own, old, new, words):
    write(own / "protocol.yaml", PROTOCOL.replace(old, new))
    assert words in refused("status", own)


def test_system_keeps_the_owners_comments(folder):
    path = folder / "study.yaml"
    write(path, "# my note\n" + path.read_text())
    cli("system", folder, "kestrel_tuned", "--generator", "kestrel", "--phase", 0)
    output = cli("system", folder, "kestrel_tuned", "--trained-against", "vlm", "--search", "Blind")
    assert "generator kestrel, phase 0, search blind, trained against vlm" in output
    assert path.read_text().startswith("# my note\n")
    assert "Did you mean 'kestrel_base'?" in cli("system", folder, "kestrel_bsae")
