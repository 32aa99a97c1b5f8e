"""Each task by keyboard, the ways in, and the owner's decisions."""

import re

from annotate_app.study.folder import StudyFolder
from tests.browser.driver import RatingPage, expect
from tests.browser.test_dashboard import open_tab
from tests.support.helpers import (
    Rater,
    add_retrievals,
    cli,
    findings,
    make_study,
    read_csv,
    set_gold,
    write,
)


def export(study, what):
    cli("export", study.folder, what, "--out", path := study.folder.parent / "out.csv")
    return read_csv(path)


def test_checklist_validation(study, serve):
    cli("plan", study.folder, "--task", "checklist", "--prompts", 2)
    page = serve(study).rater("ann")
    assert (page.rows.count(), page.image.count()) == (8, 0)
    page.press("1", "0", "r")
    page.page.keyboard.type("More than 3")
    page.press("Escape", "u", "1", "d", "ArrowDown", "Enter", "1", "1", "1", "1", "m")
    page.page.keyboard.type("The colour")
    page.press("Escape")
    page.reload().press("Enter")
    page.rate("1")
    page.says("All done")
    lines = export(study, "checklist-reviews")
    assert [
        (x["criterion"][-1:], x["question"], x["answer"] or x["note"] or x["state"])
        for x in lines[:11]
    ] == [
        ("0", "answerable", "1.0"),
        ("0", "required", "0.0"),
        ("0", "correct", "cant_tell"),
        ("0", "nontrivial", "1.0"),
        ("0", "rewrite", "More than 3"),
        *(
            ("1", question, "1.0")
            for question in ("answerable", "required", "correct", "nontrivial")
        ),
        ("1", "duplicate", "checklist:0"),
        ("", "missing", "The colour"),
    ]
    assert findings(study.folder)["checklist"]["review"]["valid"]["value"] == 0.75


def test_side_by_side(study, serve):
    cli("plan", study.folder, "--task", "compare")
    page = serve(study).rater("ann")
    for _ in range(4):
        left, right = (image.bounding_box() for image in page.ready().image.all())
        assert left["x"] + left["width"] <= right["x"] and left["width"] > 500
        page.press("1" if page.sees(0)[1] == 1 else "2", "Enter")
    page.says("All done")
    [pair] = findings(study.folder)["side_by_side"]["pairs"]
    assert (pair["later"], pair["wins"], pair["losses"]) == ("kestrel_tuned", 4, 0)


def test_retrieval_review_follows_scoring_with_its_own_instructions(tmp_path, serve):
    with StudyFolder(make_study(tmp_path, prompts=1)) as study:
        add_retrievals(study)
        for task in ("retrieval", "score"):
            cli("plan", study.folder, "--task", task, "--references", "benchmark")
        page = serve(study).rater("ann")
        assert "Found by system" not in page.page.content()
        page.rate()
        page.rate()
        page.says("Copied wholesale means")
        page.press("Enter")
        for _ in range(2):
            page.says(f"Found by system {page.sees()[1]}")
            page.press("1", "1", "0", "u", "Enter")
        page.says("All done")
        rates = findings(study.folder)["retrieval"]["systems"][0]["rates"]
    assert {name: rate and rate["value"] for name, rate in rates.items()} == {
        "relevant": 1,
        "right": 1,
        "copied": 0,
        "corrupted": None,
    }


def test_a_worker_consents_practises_qualifies_works_and_gets_the_code(
    study, serve, new_page, tmp_path
):
    set_gold(study, {"p0": "practice", "p1": "qualification"}, lambda prompt: 2)
    cli("plan", study.folder)
    site = serve(study)
    consent = write(tmp_path / "c.txt", "Taking part is voluntary.")
    output = cli(
        "crowd",
        study.folder,
        "--places",
        1,
        "--prompts-each",
        1,
        "--consent",
        consent,
        "--code",
        "XYZ42",
        "--base-url",
        site.address,
    )
    link = re.search(r"http\S+=", output)[0] + "abc123"
    page = RatingPage(new_page())
    page.page.goto(link)
    page.says("Taking part is voluntary.")
    page.page.get_by_role("button", name="I agree").click()
    page.says("How to rate")
    page.press("Enter")
    for _ in range(2):
        page.rate("0")
        page.says("We would answer: 2. Look again.")
        page.press("Enter")
    expect(page.page.locator("#round")).to_have_text("Qualification round")
    for _ in range(3):
        page.rate("2")
    page.saved()
    elsewhere = RatingPage(new_page()).open(link)
    elsewhere.says("Image 2 of 2")
    elsewhere.rate("2")
    elsewhere.says("XYZ42")
    expect(elsewhere.page.get_by_role("link", name="Go back to Prolific")).to_have_attribute(
        "href", "https://app.prolific.com/submissions/complete?cc=XYZ42"
    )


def test_an_invited_rater_consents_once(study, serve, new_page):
    write(study.folder / "study.yaml", "consent: Your answers will be published.")
    study.reload_settings()
    cli("plan", study.folder)
    link, page = serve(study).link("ann"), new_page()
    page.goto(link)
    page.get_by_role("button", name="I agree").click()
    expect(page.get_by_test_id("image")).to_be_attached()
    RatingPage(new_page()).open(link)


def test_the_owner_decides_on_items_raters_and_disputes(study, serve):
    cli("plan", study.folder)
    for name, score in (("ann", 3), ("bob", 0)):
        Rater(study, name).work(1, lambda *_, score=score: score)
    page = serve(study).owner()

    disputes = open_tab(page, "Disputes")
    expect(disputes).to_contain_text("Raters said: 0, 3")
    expect(disputes.get_by_role("img", name="A flag", exact=True)).to_be_visible()
    expect(disputes).not_to_contain_text("kestrel")
    disputes.get_by_label("2.5", exact=True).check()
    disputes.get_by_role("button", name="Settle").click()
    expect(disputes.get_by_label("2.5", exact=True)).not_to_be_checked()
    assert [line["ruling"] for line in export(study, "adjudications")] == ["2.5"]

    items = open_tab(page, "Checklists")
    expect(items.get_by_label("Wording")).to_have_value("count > 3")
    items.get_by_label("Wording").fill("Over three")
    items.get_by_role("button", name="Keep").click()
    expect(page.get_by_text("The wording was edited")).to_be_visible()
    items.get_by_role("button", name="Rewrite").click()
    expect(items.get_by_label("Wording")).to_have_value("count < 3")
    items.get_by_role("button", name="Drop").click()
    expect(items).to_contain_text("Without the 1 dropped item")
    assert findings(study.folder)["checklist"]["decisions"] == {"rewrite": 1, "drop": 1}

    raters = open_tab(page, "Raters")
    expect(raters).to_contain_text("bob (Rater 2)")
    raters.get_by_label("Rater", exact=True).click()
    page.get_by_role("option", name="bob").click()
    expect(raters).to_contain_text("Others must then rate 1 finished block again (2 screens)")
    raters.get_by_label("Reason").fill("All zeros")
    raters.get_by_role("button", name="Exclude").click()
    expect(raters).to_contain_text("bob (Rater 2) is excluded: All zeros")
