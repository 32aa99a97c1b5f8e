"""Rater quality, exclusion, languages and crowds."""

import random
import re

import numpy as np
import pytest
from fastapi.testclient import TestClient

from annotate_app import audit
from annotate_app.study.folder import StudyFolder
from annotate_app.study.results.status import status
from annotate_app.web.app import create_app
from benchmarks.simulate import simulate
from tests.support.helpers import (
    SYSTEMS,
    Rater,
    add_retrievals,
    cli,
    exported,
    findings,
    make_study,
    read_csv,
    refused,
    set_gold,
    write,
)
from tests.support.kinds import quick_then_slow

BASE, TUNED = SYSTEMS


def alarms(report):
    return {rater["name"]: rater["alarms"] for rater in report["raters"] if rater["alarms"]}


@pytest.mark.parametrize("seed", quick_then_slow(0, 1, 2))
def test_a_rater_who_answers_at_random_is_found_and_nobody_else(seed):
    frame = simulate("honest", seed, prompts=80, rated=80, pool=5, leniency_sd=10)[0].query(
        "kind == 'human'"
    )
    assert alarms(audit(frame).to_dict()) == {}
    first = frame.rater == frame.rater.iloc[0]
    frame.loc[first, "score"] = np.random.default_rng(seed).uniform(0, 100, first.sum())
    report = audit(frame).to_dict()
    assert alarms(report) == {"Rater 1": ["out_of_step"]}
    assert any(
        warning.startswith("Rater 1 agrees with the others far less")
        for warning in report["warnings"]
    )


@pytest.mark.slow
def test_habits_gold_and_repeats_single_out_the_careless(tmp_path):
    with StudyFolder(make_study(tmp_path, prompts=14)) as study:
        write(study.folder / "study.yaml", "quality: {gold_every: 3, repeat_every: 4}")
        study.reload_settings()
        set_gold(study, {f"p{i}": "gold" for i in (0, 3, 6)}, lambda prompt: int(prompt[1:]) % 3)
        cli("plan", study.folder, "--raters", 4)
        for name in ("ann", "kind", "straight", "random"):
            rater, rng, rounds = Rater(study, name), random.Random(name), set()
            while block := rater.claim():
                rounds.add(block["round"])
                for item in block["items"]:
                    true = int(rater.sees(item)[0][1:]) % 3
                    pick = {
                        "ann": lambda: true + rng.choice((0, 0.5)),  # noqa: B023
                        "kind": lambda: true + rng.choice((0.5, 0.5, 0.5, 1)),  # noqa: B023
                        "straight": lambda: true,  # noqa: B023
                        "random": lambda: rng.randrange(7) / 2,  # noqa: B023
                    }[name]
                    rater.submit(
                        block,
                        item,
                        answers={row["id"]: pick() for row in block["rows"]},
                        seconds=3 if name == "random" else 30,
                    )
            assert rounds == {""}  # nothing tells a rater that they are being checked
    report = findings(study.folder)
    assert alarms(report) == {
        "Rater 3": ["straight_lining"],
        "Rater 4": ["out_of_step", "fast", "gold", "repeat"],
    }
    ann, kind, *_ = report["raters"]
    assert kind["leniency"]["value"] > ann["leniency"]["value"] + 10
    assert (ann["checks"]["gold"]["share"], ann["checks"]["repeat"]["share"], ann["seconds"]) == (
        1,
        1,
        30,
    )
    assert report["study"]["ratings"] == 4 * 28  # the checks enter no result


def test_practice_then_qualification_come_first_and_a_failure_can_be_overruled(database, study):
    assert "may sway" in set_gold(
        study, {"p0": "practice", "p1": "qualification"}, lambda prompt: 2
    )
    cli("plan", study.folder)
    ann, bob = Rater(study, "ann"), Rater(study, "bob")
    practice = ann.claim()
    test = ann.claim(practice)
    assert (practice["round"], test["round"]) == ("Practice", "Qualification round")
    assert {"value": 2, "why": "Look again."} in practice["items"][0]["feedback"].values()
    assert "feedback" not in test["items"][0]
    assert ann.claim(practice, test) is None  # not until it is graded
    assert len(ann.work(score=lambda *_: 2.5)) == 2 + 4

    bob.work(1)
    failed = bob.claim()
    bob.finish(failed, lambda *_: 0)
    bob.finish(failed, lambda *_: 2)  # only first answers are graded
    assert bob.claim() is None
    cli("include", study.folder, "bob")
    assert len(bob.work()) == 4


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"p9,{BASE},checklist:0,1,gold", "no image"),
        (f"p0,{BASE},checklist:0,1.2,gold", "not a point"),
        (f"p0,{BASE},checklist:0,1,exam", "one use"),
        (f"p0,{BASE},overall,1,gold", "no overall score"),
    ],
)
def test_a_faulty_gold_table_is_refused(folder, tmp_path, line, words):
    message = refused(
        "gold", folder, write(tmp_path / "g.csv", f"prompt_id,system,criterion,score,use\n{line}")
    )
    assert "row 2" in message and words in message


@pytest.mark.parametrize("references", ["benchmark", "pooled"])
def test_a_block_that_tests_the_rater_shows_the_plans_kind_of_references(study, references):
    add_retrievals(study)
    set_gold(study, {"p0": "practice"}, lambda prompt: 2)
    cli("plan", study.folder, "--references", references)
    block = Rater(study, "ann").claim()
    retrieved = sum(one["retrieved"] for one in block["references"])
    assert (block["round"], retrieved) == ("Practice", 2 * (references == "pooled"))


@pytest.mark.slow
def test_exclusion_frees_blocks_shows_both_results_and_can_be_undone(database, study):
    cli("plan", study.folder)
    Rater(study, "ann").work(score=lambda prompt, system: 1.5 * (system == TUNED))
    bob = Rater(study, "bob")
    bob.work(score=lambda prompt, system: 0)
    before = findings(study.folder)
    assert "freed 4 finished blocks" in cli("exclude", study.folder, "bob", "--reason", "All zeros")
    assert bob.claim() is None
    report = findings(study.folder)
    assert report["contrasts"][0]["human_gain"]["value"] == 50
    assert (
        report["with_excluded_raters"]["contrasts"][0]["human_gain"]
        == before["contrasts"][0]["human_gain"]
    )
    assert report["with_excluded_raters"]["alpha"] == before["agreement"]["alpha"]
    assert [rater["exclusion"] for rater in report["raters"]] == [None, "All zeros"]
    marks = {(row["rater"], row["excluded"]) for row in exported(study.folder)}
    assert marks == {("ann", "False"), ("bob", "True")}
    table = audit(study.folder.parent / "exported.csv", protocol="searchgen").to_dict()
    assert [s["human"] for s in table["systems"]] == [s["human"] for s in report["systems"]]
    cli("report", study.folder, "--out", study.folder / "out")
    assert "With and without the excluded" in (study.folder / "out/report.html").read_text()

    cli("include", study.folder, "bob")
    undone = findings(study.folder)
    assert undone["changes"] == ["Rater 2 was excluded", "Rater 2 was let in"]
    assert all(
        undone[key] == before[key] for key in before.keys() - {"changes", "plan", "warnings"}
    )
    cli("exclude", study.folder, "bob", "--reason", "Again")
    assert len(Rater(study, "cy").work(3)) == 3
    assert "1 finished block back" in cli("include", study.folder, "bob")
    assert status(study).plans["score"].blocks_complete == 8


def test_raters_get_only_their_languages_and_an_unread_prompt_holds_nothing_up(database, study):
    cli("plan", study.folder)
    cli("invite", study.folder, "ann", "bob", "--languages", "English")
    assert [sorted(Rater(study, name).work()) for name in ("ann", "bob")] == [
        ["p0", "p1", "p3"]
    ] * 2
    plan = status(study).plans["score"]
    assert (plan.looks_reached, plan.losses) == (
        1,
        {"p2": "no rater is left who reads its language, zh"},
    )
    cli("invite", study.folder, "li", "--languages", "zh-CN")
    assert status(study).plans["score"].losses == {}
    assert Rater(study, "li").work() == ["p2"]


def test_a_crowd_link_admits_up_to_its_cap_and_lets_workers_return(database, study, tmp_path):
    cli("plan", study.folder)
    output = cli(
        "crowd",
        study.folder,
        "--places",
        2,
        "--prompts-each",
        1,
        "--code",
        "DONE7",
        "--consent",
        write(tmp_path / "c.txt", "I <agree>."),
    )
    link = re.search(r"(/crowd/\S+=){{%PROLIFIC_PID%}}", output)[1]
    app = create_app(study, "")

    def arrive(worker, method="POST"):
        client = TestClient(app, follow_redirects=False)
        return client, client.request(method, link + worker)

    assert (
        "ID is missing" in arrive("")[1].text
        and "ID is missing" in arrive("{{%PROLIFIC_PID%}}")[1].text
    )
    assert all("I &lt;agree&gt;." in arrive(f"preview{n}", "GET")[1].text for n in range(3))
    first, _ = arrive("w1")
    assert arrive("w2")[1].status_code == 303
    assert "study is full" in arrive("w3")[1].text

    block = first.post("/api/claim", json={}).json()["block"]
    again, response = arrive("w1", "GET")  # on another device
    assert response.status_code == 303
    assert again.post("/api/claim", json={}).json()["block"]["id"] == block["id"]
    for item in block["items"]:
        assert "DONE7" not in again.get("/api/session").text
        answers = {row["id"]: 1 for row in block["rows"]}
        again.post(
            "/api/judgments",
            json={"id": item["id"], "item": item["id"], "answers": answers, "seconds": 45},
        )
    reply = again.post("/api/claim", json={}).json()
    assert (reply["block"], reply["ahead"]["code"]) == (None, "DONE7")

    cli("export", study.folder, "time", "--out", tmp_path / "time.csv")
    assert [
        (r["prolific_pid"], r["screens"], r["minutes"]) for r in read_csv(tmp_path / "time.csv")
    ] == [("w1", "2", "1.5"), ("w2", "0", "0.0")]
    cli("revoke", study.folder, "prolific-w2")
    assert "access has ended" in arrive("w2")[1].text
