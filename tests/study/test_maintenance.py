"""`check` finds what is damaged in a study."""

import sqlite3
from contextlib import closing

from PIL import Image

from tests.support.helpers import Rater, cli, invoke


def test_check_finds_changed_and_missing_images_and_broken_rows(study):
    cli("plan", study.folder)
    Rater(study, "ann").work(1)
    changed, missing, *_ = (study.folder / "images").rglob("*.png")
    Image.new("RGB", (2, 2)).save(changed)
    missing.unlink()
    with closing(sqlite3.connect(study.folder / "study.db", isolation_level=None)) as raw:
        raw.execute("DELETE FROM raters")
    result = invoke("check", study.folder)
    assert result.exit_code == 1
    assert all(
        word in result.output
        for word in (changed.name, missing.name, "points at nothing in raters")
    )
