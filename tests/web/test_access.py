"""Every route, Gradio's own included, as each kind of visitor."""

import io
import re

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from PIL import Image

from annotate_app import limits
from annotate_app.study.folder import StudyFolder
from annotate_app.study.raters import invites
from annotate_app.web.app import create_app
from annotate_app.web.auth import Access
from annotate_app.web.middleware import Gate
from tests.support.helpers import cli, contents, exported


@pytest.fixture
def app(study):
    cli("plan", study.folder)
    return create_app(study, "http://testserver")


@pytest.fixture
def visit(study, app):
    def client(name=None):
        browser = TestClient(app, follow_redirects=False)
        if name:
            token = (
                invites.invite_owner(study)
                if name == "owner"
                else invites.invite(study, [name])[name]
            )
            assert browser.get(f"/join/{token}").status_code == 303
        return browser

    return client


def claim(client):
    while not (block := client.post("/api/claim", json={}).json()["block"])["references"]:
        for item in block["items"]:
            client.post("/api/judgments", json=submission(block, item))
    return block


def submission(block, item=None):
    item = item or block["items"][0]
    return {
        "id": item["id"],
        "item": item["id"],
        "answers": {row["id"]: 1 for row in block["rows"]},
    }


def routes(app, prefix=""):
    """Each method and path, with its parameters filled in."""
    for route in app.routes:
        if inner := getattr(route, "original_router", None):
            yield from routes(inner, prefix)
        elif getattr(route, "routes", None):
            yield from routes(route, prefix + route.path)
        else:
            for method in getattr(route, "methods", None) or ():
                yield method, prefix + re.sub(r"{.*?}", "0", route.path)


def test_only_the_front_door_answers_a_stranger(study, app, visit):
    revoked = visit("ann")
    invites.revoke(study, ["ann"])
    every = set(routes(app))
    assert len(every) > 80 and {("POST", "/api/judgments"), ("POST", "/api/claim")} <= every
    assert ("POST", "/owner/gradio_api/upload") in every
    for client in (visit(), revoked):
        answered = {
            path
            for method, path in every
            if client.request(method, path, json={}).status_code < 400
        }
        assert answered <= {"/", "/favicon.ico", "/health"}
    assert "personal link" in visit().get("/").text
    assert "personal link" in visit().get("/join/wrong").text


def test_a_rater_reaches_neither_the_owners_side_nor_gradios_api(app, visit):
    ann = visit("ann")
    for method, path in routes(app):
        if path.startswith(("/owner", "/downloads")):
            assert ann.request(method, path, json={}).status_code == 401, path
        elif path.startswith(("/rate/gradio_api", "/rate/monitoring")):
            assert ann.request(method, path, json={}).status_code == 404, path
    assert ann.get("/rate/").status_code == 200


def test_the_owner_gets_the_dashboard_and_downloads_until_revoked(study, visit):
    owner = visit("owner")
    assert owner.get("/owner/").status_code == 200
    assert "prompt_id,system" in owner.get("/downloads/ratings.csv").text
    assert owner.get("/downloads/report.zip").content.startswith(b"PK")
    assert owner.get("/downloads/study.db").status_code == 404
    assert owner.get("/api/session").status_code == 401
    cli("revoke", study.folder, "--owner")
    assert owner.get("/owner/").status_code == 401


def test_a_rater_reaches_only_their_own_work(study, visit):
    ann, bob = visit("ann"), visit("bob")
    block = claim(ann)
    claim(bob)
    before = contents(study.folder)
    for url in (block["items"][0]["images"][0], block["references"][0]["url"]):
        assert (ann.get(url).status_code, bob.get(url).status_code) == (200, 404)
    assert bob.post("/api/judgments", json=submission(block)).status_code == 422
    bob.post("/api/release", json={"blocks": [block["id"]]})
    assert block["id"] not in bob.get("/api/session").text
    assert contents(study.folder) == before


def test_a_well_formed_request_needs_a_raters_living_link(study, visit):
    revoked = visit("ann")
    block = claim(revoked)
    invites.revoke(study, ["ann"])
    clients = visit(), revoked, visit("owner")
    before = contents(study.folder)
    bodies = {"claim": {}, "judgments": submission(block), "release": {"blocks": [block["id"]]}}
    bodies["consent"] = {"version": "0"}
    for client in clients:
        for path, body in bodies.items():
            assert client.post(f"/api/{path}", json=body).status_code == 401, path
        for url in ("/api/session", block["items"][0]["images"][0], block["references"][0]["url"]):
            assert client.get(url).status_code == 401, url
    assert contents(study.folder) == before


@pytest.mark.parametrize("path", ["/api/claim", "/api/judgments"])
def test_a_body_that_is_not_json_is_refused_with_the_reason(visit, path):
    ann = visit("ann")
    for body in (b"", b"{", b"[]", b"\xff", b'{"blocks": 1, "comment": "\\ud83d"}'):
        response = ann.post(path, content=body)
        assert (response.status_code, response.json()["detail"][:9]) == (422, "Malformed"), body
    assert ann.get(path).status_code == 405


def test_a_page_cannot_submit_under_another_raters_cookie(visit):
    assert visit("ann").post("/api/claim", json={}, headers={"X-Rater": "99"}).status_code == 401


def test_images_are_bare_png(visit):
    ann = visit("ann")
    response = ann.get(claim(ann)["items"][0]["images"][0])
    image = Image.open(io.BytesIO(response.content))
    assert (image.format, image.mode, image.info) == ("PNG", "RGB", {})
    assert not {"etag", "last-modified", "content-disposition"} & response.headers.keys()


def test_tokens_are_stored_hashed_and_kept_from_scripts_and_other_sites(study, visit):
    token = invites.invite(study, ["ann"])["ann"]
    response = visit().get(f"/join/{token}")
    assert (
        "HttpOnly" in response.headers["set-cookie"]
        and "SameSite=lax" in response.headers["set-cookie"]
    )
    assert response.headers["referrer-policy"] == "no-referrer"
    assert token not in str(contents(study.folder))


@pytest.mark.parametrize(
    ("headers", "changes", "status"),
    [
        ({"Origin": "http://elsewhere.test"}, {}, 403),
        ({"Origin": "null"}, {}, 403),
        ({"Sec-Fetch-Site": "same-site"}, {}, 403),
        ({}, {"comment": "x" * 300_000}, 413),
        ({}, {"comment": "x" * 5001}, 422),
        ({}, {"answers": {"1": True}}, 422),
        ({}, {"item": "\x00"}, 422),
        ({"Origin": "http://testserver"}, {}, 200),
    ],
)
def test_cross_site_oversized_and_malformed_requests_store_nothing(
    study, visit, headers, changes, status
):
    ann = visit("ann")
    block = ann.post("/api/claim", json={}).json()["block"]
    assert (
        ann.post("/api/judgments", json=submission(block) | changes, headers=headers).status_code
        == status
    )
    assert bool(exported(study.folder)) == (status == 200)


@pytest.mark.parametrize(
    ("path", "size", "status"),
    [
        ("/owner/gradio_api/upload", limits.UPLOAD_BYTES, 401),
        ("/owner/gradio_api/upload", limits.UPLOAD_BYTES + 1, 413),
        ("/owner/gradio_api/queue/join", limits.MB, 413),
        ("/rate/gradio_api/upload", limits.MB, 413),
    ],
)
def test_only_the_owner_may_send_a_large_body_and_only_as_an_upload(empty, path, size, status):
    with StudyFolder(empty) as study:
        stranger = TestClient(Gate(FastAPI(), Access(study)))
        assert stranger.post(path, headers={"content-length": str(size)}).status_code == status
