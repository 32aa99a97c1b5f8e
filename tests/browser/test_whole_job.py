import re
from statistics import fmean

import pytest

from annotate_app.study.folder import StudyFolder
from tests.browser.driver import KEYS, RatingPage
from tests.support.helpers import GENERIC, JUDGE_REASON, SYSTEMS, Rater, cli, exported, findings

FAITHFUL, QUALITY, NATURAL, COMPOSED = (f"rubric:{name}" for name in GENERIC)
ROWS = [
    "checklist:0",
    "checklist:1",
    "rubric:shape",
    FAITHFUL,
    QUALITY,
    "rubric:text_rendering",
    NATURAL,
    COMPOSED,
    "rubric:physical_plausibility",
    "visual_reference_evaluation",
    "text_reference_evaluation",
]


def opinion(rater, prompt, system):
    answers = {
        key: (3 * prompt + 2 * system + len(rater) + row) % 7 / 2
        for row, key in enumerate(ROWS[: 11 if prompt % 2 else 9])
    }
    answers["rubric:text_rendering"] = "not_applicable"
    if prompt == 3:
        answers[QUALITY] = "cant_tell"
    return answers


def overall9(answers):
    scored = [
        v for k, v in answers.items() if k not in (*ROWS[:2], ROWS[-1]) and not isinstance(v, str)
    ]
    return fmean([fmean(answers[key] for key in ROWS[:2]), *scored]) * 100 / 3


def by_keyboard(page, answers):
    page.press(*(KEYS[value] for value in answers), "Enter")


def by_mouse(page, answers):
    for row, value in zip(page.rows.all(), answers, strict=True):
        name = {"not_applicable": "Not applicable", "cant_tell": "Can't tell"}.get(
            value
        ) or f"{value:g}"
        row.get_by_role("radio", name=name, exact=True).click()
    page.page.get_by_role("button", name="Submit").click()


def test_two_raters_finish_a_study_and_exactly_their_answers_come_out(study, serve):
    cli("plan", study.folder)
    site, given = serve(study), {}
    for name, answer in (("keyboard", by_keyboard), ("mouse", by_mouse)):
        page = site.rater(name)
        for _ in range(8):
            prompt, system = page.sees()
            assert page.checked() == [None] * page.rows.count() and page.focused_row() == 0
            given[name, f"p{prompt}", SYSTEMS[system]] = answers = opinion(name, prompt, system)
            answer(page, answers.values())
        page.says("All done")

    rows = exported(study.folder)
    assert sorted(
        (r["rater"], r["prompt_id"], r["system"], r["criterion"], r["score"] or r["state"])
        for r in rows
    ) == sorted(
        (*who, key, str(value)) for who, answers in given.items() for key, value in answers.items()
    )
    report = findings(study.folder)
    means = [fmean(overall9(a) for who, a in given.items() if who[2] == name) for name in SYSTEMS]
    assert [system["human"]["value"] for system in report["systems"]] == pytest.approx(means)
    assert report["contrasts"][0]["human_gain"]["value"] == pytest.approx(means[1] - means[0])
    assert (report["agreement"]["images"], report["judges"]["vlm"]["n"]) == (8, 8)


def test_nothing_that_the_browser_receives_unblinds_it(study, serve, new_page, tmp_path):
    table = tmp_path / "j.csv"
    table.write_text(
        "prompt_id,system,score\n"
        + "".join(f"p{i},{s},2.718281\n" for i in range(4) for s in SYSTEMS)
    )
    cli("import", study.folder, table, "--judge", "oracle_judge")
    cli("plan", study.folder)
    other = Rater(study, "other_rater")
    block = other.claim()
    other.submit(block, block["items"][0], comment="remark-of-another")
    site, page, received, urls = serve(study), new_page(), [], []

    def keep(route):
        response = route.fetch(max_redirects=0)
        urls.append(route.request.url)
        received.append(f"{route.request.url} {response.headers}".encode() + response.body())
        route.fulfill(response=response)

    page.goto(site.link("ann"), wait_until="commit")
    page.route("**/*", keep)
    rater = RatingPage(page).open(f"{site.address}/rate/")
    for _ in range(8):
        rater.rate()
    rater.says("All done")
    page.reload()
    rater.says("All done")
    received += [page.content().encode(), page.evaluate("JSON.stringify(localStorage)").encode()]
    received.append(page.request.get(f"{site.address}/rate/config").body())
    page.unroute_all(behavior="ignoreErrors")

    everything = b"\n".join(received)
    assert b"Request 1" in everything and everything.count(b"IHDR") >= 10
    hashes = [path.stem for path in (study.folder / "images").rglob("*.png")]
    secrets = [
        "kestrel",
        "oracle_judge",
        "2.718281",
        JUDGE_REASON,
        "secret-origin",
        "other_rater",
        "remark-of-another",
        str(tmp_path),
        *hashes,
    ]
    assert [secret for secret in secrets if secret.encode() in everything] == []
    assert not re.search(rb"\bp\d\.png", everything)
    assert all(url.startswith(site.address) for url in urls)


def test_real_images_can_be_rated_by_keyboard_under_their_own_protocol(reference, tmp_path, serve):
    cli("init", folder := tmp_path / "avt", "--protocol", "avt")
    cli("import", folder, reference / "data/avt")
    cli("plan", folder)
    with StudyFolder(folder) as study:
        page = serve(study).rater("ann")
        for _ in range(7):
            page.ready().press("5", "1", "3", "Enter")
        page.saved()
    mine = [(row["criterion"], row["score"]) for row in exported(folder) if row["rater"] == "ann"]
    assert mine == [("prompt_matching", "5.0"), ("realism", "1.0"), ("image_appeal", "3.0")] * 7
