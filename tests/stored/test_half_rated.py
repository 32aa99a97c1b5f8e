"""A study that release 69d97a6 left half rated opens whole, and its raters carry on.

Its plan has four prompts for two simulated raters. Each has finished two, and the first has rated
one image of a third. `tokens.json` holds the ends of their links.
"""

import json
import os
import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from annotate_app.study.folder import URL_VARIABLE, StudyFolder
from annotate_app.study.results.status import status
from annotate_app.web.app import create_app
from tests.support.helpers import cli, exported, findings, read_csv

STORED = Path(__file__).parent / "half-rated-0003"


@pytest.fixture
def upgraded(database, tmp_path):
    folder = shutil.copytree(STORED / "study", tmp_path / "study")
    if database == "postgres":
        import psycopg

        (folder / "study.db").unlink()
        with psycopg.connect(os.environ[URL_VARIABLE]) as connection:
            connection.execute((STORED / "postgres.sql").read_text(encoding="utf-8"))
    with StudyFolder(folder) as study:
        yield study


def assert_holds_the_stored_ratings(study):
    expected = [row for row in read_csv(STORED / "ratings.csv") if row["kind"] == "human"]
    columns = expected[0].keys() - {"partial"}  # which ends once a block is finished
    found = [{key: row[key] for key in columns} for row in exported(study.folder)]
    assert found[: len(expected)] == [{key: row[key] for key in columns} for row in expected]


def finish_on_the_page(app, token):
    """Open a rater's link, answer every screen that is left, and return how many those were."""
    browser = TestClient(app, follow_redirects=False)
    assert browser.get(f"/join/{token}").status_code == 303
    screens = 0
    while block := browser.post("/api/claim", json={}).json()["block"]:
        for item in block["items"]:
            assert browser.get(f"/{item['images'][0]}").headers["content-type"] == "image/png"
            if item["rating"] is None:
                answers = {row["id"]: 1 for row in block["rows"]}
                submission = {"id": item["id"], "item": item["id"], "answers": answers}
                assert browser.post("/api/judgments", json=submission).json()["held"]
                screens += 1
    return screens


def test_every_rating_is_kept_and_the_old_links_give_the_rest_of_the_work(upgraded):
    assert_holds_the_stored_ratings(upgraded)
    assert [rater.on_page for rater in status(upgraded).raters] == [5, 4]

    app = create_app(upgraded, "http://testserver", dashboard=False)
    tokens = json.loads((STORED / "tokens.json").read_text())
    assert [finish_on_the_page(app, token) for token in tokens.values()] == [3, 4]

    assert_holds_the_stored_ratings(upgraded)
    contrast = findings(upgraded.folder)["contrasts"][0]
    assert (contrast["rated"], contrast["look"]["number"]) == (4, 1)
    assert "All is well: 16 judgments" in cli("check", upgraded.folder)
