import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest

from annotate_app.study.folder import StudyFolder
from annotate_app.study.rating import assignment
from annotate_app.study.rating.submissions import Refused
from annotate_app.study.results.status import status
from tests.support.helpers import SYSTEMS, Rater, cli, exported, findings, make_study, paint

pytestmark = pytest.mark.usefixtures("database")
BASE, TUNED = SYSTEMS
LATE = timedelta(minutes=31)


def raters(study, names="ann bob cy", *plan):
    cli("plan", study.folder, *plan)
    return [Rater(study, name) for name in names.split()]


def test_each_prompt_gets_exactly_k_raters_under_simultaneous_claims(tmp_path):
    folder = make_study(tmp_path, prompts=12)
    cli("plan", folder, "--raters", 3)
    start = Barrier(8)

    def work(number):
        with StudyFolder(
            folder
        ) as own:  # its own connections and lock, as another process would have
            rater = Rater(own, f"r{number}")
            start.wait(30)
            return rater.work()

    with ThreadPoolExecutor(8) as pool:
        done = list(pool.map(work, range(8)))
    assert Counter(prompt for own in done for prompt in own) == {f"p{i}": 3 for i in range(12)}
    assert all(len(own) == len(set(own)) for own in done)


def test_each_rater_gets_the_earliest_prompt_that_is_open_to_them(study):
    ann, bob, cy = raters(study)
    order = ann.work()
    assert bob.work(1) == order[:1]
    assert cy.work() == order[1:]
    assert bob.claim() is None


def test_raters_see_a_prompts_images_in_their_own_orders(tmp_path):
    with StudyFolder(make_study(tmp_path, prompts=1, systems="abcde")) as study:
        panel = raters(study, "a b c d", "--raters", 4)
        orders = [tuple(r.sees(item)[1] for item in r.claim()["items"]) for r in panel]
    assert all(sorted(order) == list("abcde") for order in orders)
    assert len(set(orders)) == 4


def test_a_lease_runs_from_the_last_answer(study):
    ann, bob, _ = raters(study, "ann bob cy", "--prompts", 1, "--raters", 1)
    block = ann.claim()
    ann.ahead = timedelta(minutes=20)
    ann.submit(block, block["items"][0])
    bob.ahead = timedelta(minutes=49)
    assert bob.claim() is None
    bob.ahead = timedelta(minutes=51)
    assert len(bob.claim()["items"]) == 2


def test_an_idle_tab_does_not_renew_its_lease(study):
    ann, bob, _ = raters(study, "ann bob cy", "--prompts", 1, "--raters", 1)
    block = ann.claim()
    ann.ahead = timedelta(minutes=29)
    assert ann.claim(block) is None  # the page asks for more every few seconds
    assert ann.claim()["id"] == block["id"]
    bob.ahead = LATE
    assert len(bob.work()) == 1


def test_an_abandoned_block_goes_whole_to_another_and_stays_out_of_gains(study):
    ann, bob, _ = raters(study, "ann bob cy", "--prompts", 1, "--raters", 1)
    block = ann.claim()
    assert ann.submit(block, block["items"][0], 0)
    ann.ahead = bob.ahead = LATE
    bob.work(score=lambda prompt, system: 3 if system == TUNED else 1.5)
    assert not ann.submit(block, block["items"][1], 0)  # from her outbox, after the lease
    assert {(r["rater"], r["partial"]) for r in exported(study.folder)} == {
        ("ann", "True"),
        ("bob", "False"),
    }
    report = findings(study.folder)
    assert report["contrasts"][0]["human_gain"]["value"] == 50
    assert report["study"]["ratings"] == 4


def test_a_late_rater_keeps_a_block_that_nobody_took(study):
    ann, bob, _ = raters(study, "ann bob cy", "--prompts", 1)
    block = ann.claim()
    ann.ahead = bob.ahead = LATE
    bob.work()  # takes the empty place before the expired one
    ann.finish(block)
    assert status(study).plans["score"].prompts_complete == 1


def test_a_block_finished_late_fills_a_place_that_comes_free(study):
    ann, bob, _ = raters(study, "ann bob cy", "--prompts", 1, "--raters", 1)
    block = ann.claim()
    ann.ahead = bob.ahead = LATE
    bob.claim()
    ann.finish(block)
    ann.ahead = 2 * LATE
    assert ann.claim() is None
    assert status(study).plans["score"].prompts_complete == 1


def test_a_repeated_submission_is_stored_once_and_a_correction_wins(study):
    ann, *_ = raters(study)
    block = ann.claim()
    item = block["items"][0]
    ann.submit(block, item, 1, id="first-id")
    ann.submit(block, item, 3, comment="on second thought")
    ann.submit(block, item, 1, id="first-id")  # a retry that arrives after the correction
    rows = exported(study.folder)
    assert len(rows) == len(block["rows"])
    assert {(row["score"], row["comment"]) for row in rows} == {("3.0", "on second thought")}
    assert set(ann.claim()["items"][0]["rating"]["answers"].values()) == {3}


def test_bad_submissions_store_nothing(study):
    ann, bob, _ = raters(study)
    block = ann.claim()
    item = block["items"][0]
    attempts = [
        (bob, {}),
        (ann, {"value": 3.5}),
        (ann, {"value": 1.25}),
        (ann, {"value": "not_applicable"}),
        (ann, {"answers": {block["rows"][0]["id"]: 1}}),
        (ann, {"answers": {"99999": 1}, "flag": "broken"}),
    ]
    for rater, fields in attempts:
        with pytest.raises(Refused):
            rater.submit(block, item, **fields)
    assert exported(study.folder) == []


def test_rows_that_cannot_apply_are_not_shown(study):
    ann, *_ = raters(study)
    shown = {}
    while block := ann.claim():
        shown[ann.sees(block["items"][0])[0]] = {row["label"] for row in block["rows"]}
        ann.finish(block)
    assert shown["p1"] - shown["p0"] == {"Reference pictures", "Reference notes"}


def test_identical_images_are_rated_once_and_count_once_in_agreement(empty, bench):
    for system in SYSTEMS:  # the same picture in files that differ
        paint(bench / f"images/{system}/p0.png", "white", note=system)
    cli("import", empty, bench)
    with StudyFolder(empty) as study:
        for rater in raters(study, "ann bob"):
            rater.work(score=lambda prompt, system: int(prompt[1]))
        assert [rater.on_page for rater in status(study).raters] == [7, 7]
    report = findings(empty)
    assert [system["human"]["n"] for system in report["systems"]] == [4, 4]
    assert (report["agreement"]["images"], report["contrasts"][0]["rated"]) == (7, 4)


def test_a_flagged_image_is_a_loss_and_holds_nothing_up(study):
    ann, *_ = raters(study, "ann", "--raters", 1)
    block = ann.claim()
    ann.submit(block, block["items"][0], answers={}, flag="broken")
    ann.submit(block, block["items"][1])
    ann.work()
    plan = status(study).plans["score"]
    assert (plan.looks_reached, list(plan.losses.values())) == (
        1,
        ["an image was flagged as broken"],
    )
    assert findings(study.folder)["contrasts"][0]["rated"] == 3
    assert [(r["state"], r["score"]) for r in exported(study.folder) if r["flag"]] == [
        ("not_scored", "")
    ]


def test_a_missing_file_is_a_loss_until_it_returns(empty, bench):
    cli("import", empty, bench, "--link")
    path = bench / f"images/{BASE}/p2.png"
    content = path.read_bytes()
    with StudyFolder(empty) as study:
        ann, *_ = raters(study, "ann", "--raters", 1)
        path.unlink()
        assert sorted(ann.work()) == ["p0", "p1", "p3"]
        assert status(study).plans["score"].losses == {"p2": "an image file is missing"}
        assert status(study).plans["score"].looks_reached == 1
        path.write_bytes(content)
        ann.ahead = LATE
        assert ann.work() == ["p2"]
        assert status(study).plans["score"].losses == {}


def test_an_outage_of_one_systems_folder_writes_off_no_prompt(empty, bench):
    cli("import", empty, bench, "--link")
    with StudyFolder(empty) as study:
        ann, *_ = raters(study, "ann", "--raters", 1)
        (bench / "images" / TUNED).rename(bench / "unmounted")
        with pytest.raises(assignment.TryLater, match="image files are missing"):
            ann.claim()
        plan = status(study).plans["score"]
        assert (plan.losses, plan.looks_reached) == ({}, 0)
        (bench / "unmounted").rename(bench / "images" / TUNED)
        assert sorted(ann.work()) == ["p0", "p1", "p2", "p3"]


@pytest.mark.slow
def test_with_the_image_folder_gone_ratings_export_and_report_are_whole(study, tmp_path):
    ann, *_ = raters(study)
    ann.work(2)
    before = exported(study.folder), findings(study.folder)
    shutil.rmtree(study.folder / "images")
    with pytest.raises(assignment.TryLater):
        ann.claim()
    assert (exported(study.folder), findings(study.folder)) == before
    assert "Report:" in cli("report", study.folder, "--out", tmp_path / "report")


def test_revoking_frees_a_block_and_keeps_the_ratings(study):
    ann, bob, _ = raters(study, "ann bob cy", "--prompts", 1, "--raters", 1)
    block = ann.claim()
    ann.submit(block, block["items"][0])
    cli("revoke", study.folder, "ann")
    assert len(bob.work()) == 1
    assert {row["rater"] for row in exported(study.folder)} == {"ann", "bob"}
