"""What is written: the report in each format, and the export."""

import json
import re
import shutil
import subprocess

import pandas as pd
import pytest
from openpyxl import load_workbook

from annotate_app import audit
from annotate_app.demo.truth import PLANTED
from annotate_app.study.folder import StudyFolder
from benchmarks.simulate import simulate
from tests.support.helpers import (
    SYSTEMS,
    Rater,
    cli,
    exported,
    findings,
    paint,
    read_csv,
    refused,
    write,
)
from tests.support.tools import program

NASTY = ["=1+1", r"<script>alert(1)</script> $\frac{$ \input{x} 50% a_b & #", "[一面] é ß 🙂 | *x*"]


def test_with_no_ratings_the_report_gives_the_judges_side_and_says_what_is_missing(
    folder, tmp_path
):
    cli("report", folder, "--out", tmp_path / "out")
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert report["schema"] == 1 and report["agreement"]["alpha"] is None
    assert [s["judges"]["vlm"]["value"] for s in report["systems"]] == pytest.approx([25, 175 / 3])
    [contrast] = report["contrasts"]
    assert contrast["judge_gain"]["value"] == pytest.approx(100 / 3)
    assert contrast["human_gain"] is contrast["verdict"] is None and contrast["reason"]
    assert "Nobody has rated" in (tmp_path / "out/report.html").read_text()


def test_a_study_with_nothing_in_it_still_reports(database, empty, tmp_path):
    cli("report", empty, "--out", tmp_path / "out")
    assert "nothing to report yet" in (tmp_path / "out/report.html").read_text()
    assert exported(empty) == []


def test_the_demo_finds_its_planted_bias_and_leaves_work(demo):
    folder, output = demo
    assert re.search(r"http://\S+/join/\w+", output) and "report.html" in output
    report = json.loads((folder / "report/report.json").read_text())
    verdicts = {(c["later"], c["judge"]): c["verdict"] for c in report["contrasts"]}
    inflated = {key for key, verdict in verdicts.items() if verdict == "inflated"}
    assert inflated == {("phase2", "vlm"), ("phase2+search", "vlm")}
    assert verdicts["phase1", "vlm"] in ("confirmed", "real_unverified")
    assert report["contrasts"][0]["look"] == {"number": 1, "of": 2, "prompts": 40, "closed": False}
    assert report["plan"]["prompts_complete"] < report["plan"]["prompts"]
    assert report["judges"]["second_opinion"]["trained_against_by"] == []
    assert all(rater["name"].startswith("Simulated") for rater in report["raters"])
    invalid = {item["text"] for item in report["checklist"]["items"] if item["valid"] is False}
    planted = {one.text for one in PLANTED}
    # Both reviewers slip on one of the 400 sound rows in about a third of all seeds.
    assert planted <= invalid and len(invalid - planted) <= 1
    assert report["side_by_side"]["strengths"] and not report["side_by_side"]["position_bias"]
    assert len(report["retrieval"]["systems"]) == 2
    assert not any(rater["alarms"] for rater in report["raters"])
    page = (folder / "report/report.html").read_text()
    assert "gold frame" in page and "data:image/jpeg" in page and "People" not in page


@pytest.mark.slow
def test_the_demo_is_reused_and_never_takes_over_a_folder(demo, tmp_path, folder):
    copy = shutil.copytree(demo[0], tmp_path / "copy")
    with StudyFolder(copy) as study:
        Rater(study, "you").work(1)
    cli("demo", copy, "--no-serve")
    assert "you" in {row["rater"] for row in exported(copy)}
    assert "is not a demo" in refused("demo", folder, "--no-serve")


def test_every_format_shows_the_same_numbers(demo):
    out = demo[0] / "report"
    gain = json.loads((out / "report.json").read_text())["contrasts"][0]["human_gain"]
    printed = f"+{gain['value']:.1f}"
    for name in ("report.html", "report.md", "tables/gains.tex", "tables/gains.md"):
        assert printed in (out / name).read_text()
    assert float(read_csv(out / "tables/gains.csv")[0]["Simulated raters' gain low"]) == gain["low"]
    assert load_workbook(out / "tables/tables.xlsx")["gains"]["F2"].value == gain["value"]
    assert (out / "figures/gains.pdf").read_bytes().startswith(b"%PDF")
    assert b"<svg" in (out / "figures/boundary1_gaps.svg").read_bytes()


@pytest.mark.slow
def test_the_same_data_and_seed_give_the_same_findings(demo):
    assert findings(demo[0]) == json.loads((demo[0] / "report/report.json").read_text())


def test_raters_appear_only_under_pseudonyms(study, tmp_path):
    cli("plan", study.folder)
    for name in ("Wilhelmina", "Bartholomew"):
        Rater(study, name).work(score=lambda prompt, system: int(prompt[1]))
    cli("report", study.folder, "--out", tmp_path / "out")
    texts = [
        p.read_text()
        for p in (tmp_path / "out").rglob("*")
        if p.suffix in (".html", ".json", ".csv", ".md")
    ]
    assert any("Rater 2" in text for text in texts)
    assert not any(re.search("Wilhelmina|Bartholomew", text) for text in texts)


@pytest.fixture(scope="module")
def nasty(tmp_path_factory):
    frame = simulate("honest", 0, prompts=60, rated=40)[0]
    frame = frame[~frame.system.str.contains("search")]
    frame = frame.replace(
        {
            "system": dict(zip(("phase0", "phase1", "phase2"), NASTY, strict=True)),
            "rater": {"judge": "@j_1"},
        }
    )
    frame["topic"] = frame.prompt_id.map(lambda p: NASTY[int(p[1:]) % 2])
    return audit(frame).save(tmp_path_factory.mktemp("nasty")).parent


def test_names_stay_text_in_pages_and_spreadsheets(nasty):
    assert "<script" not in (nasty / "report.html").read_text()
    assert not re.search(r"(?<!\\)<script", (nasty / "report.md").read_text())
    assert "'=1+1" in [row["System"] for row in read_csv(nasty / "tables/systems.csv")]
    cells = [
        cell
        for sheet in load_workbook(nasty / "tables/tables.xlsx")
        for row in sheet
        for cell in row
    ]
    assert any(cell.value == "=1+1" for cell in cells)
    assert not any(cell.data_type == "f" for cell in cells)


@pytest.mark.programs
def test_latex_tables_compile(nasty, demo, tmp_path):
    for folder in (nasty, demo[0] / "report"):
        command = [
            program("pdflatex"),
            "-halt-on-error",
            "-interaction=nonstopmode",
            f"-output-directory={tmp_path}",
            "tables.tex",
        ]
        result = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, errors="replace"
        )
        assert result.returncode == 0, result.stdout[-1500:]


@pytest.mark.slow
def test_a_second_report_leaves_no_outdated_table_and_spares_other_files(tmp_path):
    frame = simulate("honest", 0, prompts=40, rated=30)[0].query("system == 'phase0'")
    audit(frame).save(tmp_path)
    assert (tmp_path / "tables/raters.csv").exists()
    write(tmp_path / "tables/mine.csv", "mine")
    audit(frame.query("kind == 'judge'")).save(tmp_path)
    assert not (tmp_path / "tables/raters.csv").exists()
    assert (tmp_path / "tables/mine.csv").exists()


@pytest.mark.slow
def test_an_export_imports_elsewhere_and_audits_to_the_same_figures(empty, bench, tmp_path):
    for system in SYSTEMS:
        paint(bench / f"images/{system}/p0.png", "white")
    cli("import", empty, bench)
    cli(
        "import",
        empty,
        write(tmp_path / "c.csv", f"prompt_id,system,score\np0,{SYSTEMS[0]},-7"),
        "--judge",
        "clip",
        "--judge-unscaled",
    )
    cli("plan", empty)
    with StudyFolder(empty) as study:
        Rater(study, "=ann").work(score=lambda prompt, system: int(prompt[1]))
        bob = Rater(study, "李")
        bob.work(2, lambda prompt, system: len(system) % 3)
        block = bob.claim()
        bob.submit(block, block["items"][0], "cant_tell", comment='-"so", 🙂\nnext', seconds=4.5)
    cli("export", empty, "ratings", "--out", first := tmp_path / "first.csv")

    cli("init", other := tmp_path / "other")
    for path in (bench / "eval_metadata.jsonl", bench / "predictions.jsonl", first):
        cli("import", other, path)
    cli("export", other, "ratings", "--out", second := tmp_path / "second.csv")
    assert second.read_bytes() == first.read_bytes()

    original = findings(empty)
    for copy in (findings(other), audit(first, protocol="searchgen").to_dict()):
        assert copy["systems"] == original["systems"]
        assert copy["agreement"] == original["agreement"]
        assert copy["contrasts"][0]["human_gain"] == original["contrasts"][0]["human_gain"]
    assert pd.read_csv(first).score.max() == 3
