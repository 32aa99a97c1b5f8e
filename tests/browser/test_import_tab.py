import shutil
from pathlib import Path

from annotate_app.db import models
from annotate_app.study.folder import StudyFolder
from tests.browser.driver import expect
from tests.browser.test_dashboard import NASTY, open_tab
from tests.study.test_import import stored
from tests.support.helpers import contents, exported, write


def test_the_owner_uploads_checks_confirms_and_plans(empty, bench, serve, tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "cache"))
    (bench / "images/kestrel_base/p0.png").unlink()
    write(bench / "padding.bin", "".join(f"{n**7:x}" for n in range(100_000)))
    archive = Path(shutil.make_archive(tmp_path / "bench", "zip", tmp_path, "bench"))
    assert archive.stat().st_size > 256 * 1024  # more than any other request may carry
    with StudyFolder(empty) as study:
        page = serve(study).owner()
        before, tab = contents(empty), open_tab(page, "Import")
        accept = tab.get_by_role("button", name="Import", exact=True)
        expect(accept).to_be_disabled()
        tab.locator("input[type=file]").set_input_files(archive)
        expect(tab).to_contain_text("Would add: 4 prompts, 7 images", timeout=15_000)
        expect(tab).to_contain_text("kestrel_base/p0 (bench.zip/bench/images/")
        page.screenshot(path=tmp_path / "preview.png")
        assert contents(empty) == before and not list((tmp_path / "cache").rglob("*.zip"))
        accept.click()
        expect(tab).to_contain_text("Added: 4 prompts, 7 images")

        table = write(tmp_path / "r.csv", f"id,system,rater,{NASTY}x\np1,kestrel_base,ann,2")
        tab.locator("input[type=file]").set_input_files(table)
        expect(tab).to_contain_text(
            f"Nothing was changed. r.csv, row 2: unknown criterion '{NASTY}x'"
        )
        expect(accept).to_be_disabled()
        tab.get_by_text("More options").click()
        tab.get_by_label("Columns").fill(f"score={NASTY}x")
        tab.get_by_role("button", name="Check again").click()
        expect(tab).to_contain_text("Would add: 1 rater, 1 rating")
        accept.click()
        expect(tab).to_contain_text("Imported r.csv")
        assert [row["score"] for row in exported(empty)] == ["2.0"]

        tab.get_by_label("Raters per prompt").fill("3")
        tab.get_by_role("button", name="Show the plan").click()
        expect(tab).to_contain_text("3 of 3 prompts, 3 raters each")
        assert stored(empty, models.Plan.id) == []
        tab.get_by_role("button", name="Make the plan").click()
        expect(tab).to_contain_text("The plan is made")
        assert len(stored(empty, models.Place.id)) == 9
        page.screenshot(path=tmp_path / "planned.png", full_page=True)
