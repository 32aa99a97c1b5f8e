"""Consent: asked whenever it is new to a rater, never at the cost of a rating, never garbled."""

import html
import re

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select

from annotate_app.db.models import Crowd, Event
from annotate_app.study.raters import invites
from annotate_app.web.app import create_app
from tests.support.helpers import cli, refused, write

CHINESE = "我同意参加本研究。"


@pytest.fixture
def client(study):
    cli("plan", study.folder)
    return TestClient(create_app(study, "", dashboard=False), follow_redirects=False)


def set_consent(study, text, encoding="utf-8"):
    return write(study.folder / "study.yaml", f"consent: {text}", encoding)


def personal_link(study):
    return "/join/" + invites.invite(study, ["ann"])["ann"]


def crowd_link(study, *flags):
    output = cli("crowd", study.folder, "--places", 1, *flags)
    return re.search(r"/crowd/\S+=", output)[0] + "w1"


def click(client, page):
    """Post a notice's form, as its button does."""
    action = html.unescape(re.search(r'action="(.*?)"', page.text)[1])
    return client.post(page.url.path + action)


def claim(client):
    return client.post("/api/claim", json={}).json()


def agree(client, question):
    return client.post("/api/consent", json={"version": question["version"]}).json()["consent"]


def finish(client, block):
    for item in block["items"]:
        answers = {row["id"]: 1 for row in block["rows"]}
        rating = {"id": item["id"], "item": item["id"], "answers": answers}
        assert client.post("/api/judgments", json=rating).json()["saved"] == item["id"]


def agreed_texts(study):
    with study.db.read() as session:
        events = select(Event.details).filter_by(kind="consented").order_by(Event.id)
        return [details["text"] for details in session.scalars(events)]


def test_a_signed_in_rater_is_asked_for_each_new_text_and_loses_no_rating(database, study, client):
    client.get(personal_link(study))
    block = claim(client)["block"]
    set_consent(study, "First text.")
    reply = claim(client)
    assert reply["block"] is None
    assert client.get("/api/session").json()["consent"] == reply["consent"]
    finish(client, block)
    assert agree(client, reply["consent"]) is None
    assert claim(client)["block"]["id"] != block["id"]

    set_consent(study, "|\n  First\n  text.\n")
    assert claim(client)["block"]
    set_consent(study, CHINESE)
    assert claim(client)["block"] is None
    newer = agree(client, reply["consent"])  # a page that still shows the first text
    assert newer["text"] == CHINESE
    assert agreed_texts(study) == ["First text."]
    assert [agree(client, newer), agree(client, newer)] == [None, None]
    assert agreed_texts(study) == ["First text.", CHINESE]
    assert claim(client)["block"]


@pytest.mark.slow
@pytest.mark.parametrize("make_link", [personal_link, crowd_link])
def test_a_click_agrees_only_to_the_text_that_was_shown(study, client, make_link):
    set_consent(study, "First text.")
    first = client.get(make_link(study))
    set_consent(study, "The second text.")
    second = click(client, first)
    assert "The second text." in second.text and agreed_texts(study) == []
    assert click(client, second).status_code == 303
    assert agreed_texts(study) == ["The second text."]
    assert claim(client)["block"]


@pytest.mark.slow
def test_a_worker_is_asked_while_work_is_left_but_not_for_the_code(study, client):
    client.post(crowd_link(study, "--prompts-each", 1, "--code", "DONE7"))
    block = claim(client)["block"]
    set_consent(study, "Added later.")
    assert claim(client)["consent"]["text"] == "Added later."
    finish(client, block)
    reply = claim(client)
    assert (reply["consent"], reply["ahead"]["code"]) == (None, "DONE7")


@pytest.mark.slow
def test_a_crowds_own_text_stands_in_place_of_the_studys(study, client, tmp_path):
    client.post(crowd_link(study, "--consent", write(tmp_path / "c.txt", CHINESE, "utf-8-sig")))
    set_consent(study, "For invited raters.")
    assert claim(client)["block"]
    assert agreed_texts(study) == [CHINESE]


def test_an_unreadable_study_yaml_pauses_work_and_loses_no_rating(study, client, caplog):
    link = personal_link(study)
    client.get(link)
    block = claim(client)["block"]
    set_consent(study, CHINESE, "gbk")
    assert client.post("/api/claim", json={}).status_code == 503
    assert "Save it as UTF-8" in caplog.text
    assert "paused" in client.get(link).text
    assert client.get("/api/session").status_code == 200
    finish(client, block)
    set_consent(study, CHINESE)
    assert claim(client)["consent"]["text"] == CHINESE


@pytest.mark.parametrize(
    ("text", "encoding", "remedy"),
    [
        (CHINESE, "gbk", "Save it as UTF-8"),
        (CHINESE, "utf-16", "Save it as UTF-8"),
        ("Ich bestätige.", "cp1252", "Save it as UTF-8"),
        ("I agree.", "utf-16-le", "NUL"),
        (" \n", "utf-8", "is empty"),
    ],
)
def test_a_consent_file_that_is_not_utf8_text_is_refused(study, tmp_path, text, encoding, remedy):
    path = write(tmp_path / "consent.txt", text, encoding)
    message = refused("crowd", study.folder, "--places", 1, "--consent", path)
    assert "consent.txt" in message and remedy in message
    with study.db.read() as session:
        assert session.scalar(select(Crowd)) is None


def test_consent_in_a_gbk_study_yaml_is_refused_and_the_file_is_not_rewritten(study):
    path = set_consent(study, CHINESE, "gbk")
    message = refused("system", study.folder, "kestrel_base", "--phase", 0)
    assert "study.yaml" in message and "Save it as UTF-8" in message
    assert CHINESE in path.read_text(encoding="gbk")
    set_consent(study, CHINESE, "utf-16")  # its byte-order mark leaves nothing to guess
    cli("status", study.folder)
