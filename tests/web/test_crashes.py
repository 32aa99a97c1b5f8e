"""Real processes, killed and starved. No confirmed judgment may be lost or doubled."""

import itertools
import os
import random
import resource
import shutil
import signal
import threading
import time
import uuid
from collections import Counter
from contextlib import contextmanager

import httpx
import pytest
from sqlalchemy import select

from annotate_app.db import models
from annotate_app.study.folder import StudyFolder
from annotate_app.study.raters import invites
from annotate_app.study.results.status import status
from annotate_app.study.storage import image_files
from tests.support.disks import fill, small_disk, unprivileged, write_protected
from tests.support.helpers import (
    Rater,
    cli,
    contents,
    exported,
    findings,
    make_study,
    refused,
)
from tests.support.processes import start, status_of, wait_until


class Client(threading.Thread):
    """Behaves as the outbox does: each judgment is retried, under one id, until it is confirmed.

    When the plan runs out it goes on correcting, so that the load never stops by itself.
    """

    def __init__(self, study, name, addresses, stop):
        super().__init__(daemon=True)
        self.addresses, self.stop = itertools.cycle(addresses), stop
        self.confirmed, self.failures, self.idle = {}, 0, False
        token = invites.invite(study, [name])[name]
        self.http = httpx.Client(
            cookies={f"annotate_rater_{study.uid}": token}, timeout=30, trust_env=False
        )
        self.rng = random.Random(name)

    def post(self, path, body):
        for _ in range(2000):
            try:
                response = self.http.post(f"{next(self.addresses)}/api/{path}", json=body)
                if response.status_code != 503:
                    return response.raise_for_status().json()
            except httpx.TransportError:
                pass
            self.failures += 1
            time.sleep(0.05)
        raise TimeoutError

    def run(self):
        block = None
        while not self.stop.is_set():
            claimed = self.post("claim", {})["block"]
            self.idle, block = not claimed, claimed or block
            for item in block["items"] if block else ():
                answers = {row["id"]: self.rng.randrange(7) / 2 for row in block["rows"]}
                uid = uuid.uuid4().hex
                assert (
                    self.post("judgments", {"id": uid, "item": item["id"], "answers": answers})[
                        "saved"
                    ]
                    == uid
                )
                self.confirmed[uid] = answers


@contextmanager
def load(study, *servers, raters=4):
    """Afterwards, the database must hold exactly what was confirmed."""
    stop = threading.Event()
    clients = [Client(study, f"r{n}", [s.address for s in servers], stop) for n in range(raters)]
    for client in clients:
        client.start()
    try:
        yield clients
    finally:
        stop.set()
    for client in clients:
        client.join(60)
    stored = {}
    with study.db.read() as session:
        columns = models.Judgment.uid, models.Answer.criterion_id, models.Answer.value
        for uid, row, value in session.execute(select(*columns).outerjoin(models.Answer)):
            stored.setdefault(uid, {})[str(row)] = value
    assert stored == {
        uid: answers for client in clients for uid, answers in client.confirmed.items()
    }
    assert "All is well" in cli("check", study.folder)


def confirmed(clients):
    return sum(len(client.confirmed) for client in clients)


def progress(clients, more=10):
    target = confirmed(clients) + more
    wait_until(lambda: confirmed(clients) >= target)


def all_fail(clients):
    before = [client.failures for client in clients]
    wait_until(lambda: all(c.failures > n + 1 for c, n in zip(clients, before, strict=True)))


@pytest.fixture
def planned(tmp_path):
    folder = make_study(tmp_path, prompts=30)
    cli("plan", folder)
    with StudyFolder(folder) as study:
        yield study


pytestmark = [
    pytest.mark.crash,
    pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning"),
]


def test_the_server_is_killed_under_load_twenty_times(planned, server):
    running = server(planned.folder, "--raters-only")
    with load(planned, running) as clients:
        for turn in range(20):
            progress(clients, 5 + turn)
            running.kill()
            running.start()
    assert all(client.failures for client in clients)


def test_two_processes_share_a_database_and_one_is_killed(database, planned, server):
    first, second = (server(planned.folder, "--raters-only") for _ in range(2))
    with load(planned, first, second, raters=6) as clients:
        progress(clients, 30)
        first.kill()
        wait_until(lambda: status(planned).plans["score"].prompts_complete == 30)
    raters = Counter(
        p for p, _ in {(row["prompt_id"], row["rater"]) for row in exported(planned.folder)}
    )
    assert set(raters.values()) == {2} and len(raters) == 30


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_a_disk_that_takes_no_more(planned, server):
    running = server(planned.folder, "--raters-only")
    with load(planned, running) as clients:
        progress(clients)
        resource.prlimit(
            running.process.pid, resource.RLIMIT_FSIZE, (4096, -1)
        )  # every write fails
        all_fail(clients)
        assert status_of(f"{running.address}/health") == 503
        resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (-1, -1))
        assert status_of(f"{running.address}/health") == 200
        progress(clients)
    assert "Asked a browser to try again" in running.log.read_text()


def test_health_follows_a_full_disk_whether_or_not_anyone_rates(planned, server, tmp_path):
    planned.close()
    with small_disk(tmp_path / "disk") as disk:
        folder = shutil.copytree(planned.folder, disk / "study")
        running = server(folder, "--raters-only")
        health = f"{running.address}/health"
        with StudyFolder(folder) as study:
            before = contents(folder)
            filler = fill(disk)
            assert status_of(health) == 503
            filler.unlink()
            assert status_of(health) == 200
            assert contents(folder) == before
            with load(study, running) as clients:
                progress(clients)
                fill(disk)
                all_fail(clients)
                assert [status_of(health) for _ in range(3)] == [503] * 3
                filler.unlink()
                assert status_of(health) == 200
                progress(clients)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_stopped_server_leaves_every_rating_in_the_main_file(planned, server, name, tmp_path):
    running = server(planned.folder, "--raters-only")
    with load(planned, running) as clients:
        progress(clients, 35)
    planned.close()
    os.kill(running.process.pid, getattr(signal, name))
    running.process.join(60)
    assert running.process.exitcode == 0, running.log.read_text()
    assert [path.name for path in planned.folder.glob("study.db*")] == ["study.db"]
    assert f"All is well: {confirmed(clients)} judgments" in cli("check", planned.folder)


def test_a_server_merges_the_log_even_if_another_process_has_the_study_open(
    planned, server, tmp_path
):
    running = server(planned.folder, "--raters-only")
    with load(planned, running) as clients:
        progress(clients)
    running.process.terminate()
    running.process.join(60)
    ignore = shutil.ignore_patterns("study.db?*")
    copy = shutil.copytree(planned.folder, tmp_path / "copy", ignore=ignore)
    assert f"All is well: {confirmed(clients)} judgments" in cli("check", copy)


def test_a_copy_of_a_killed_servers_study_fails_the_check_without_its_log(
    planned, server, tmp_path
):
    running = server(planned.folder, "--raters-only")
    with load(planned, running) as clients:
        progress(clients)
    planned.close()
    running.kill()
    ignore = shutil.ignore_patterns("*-wal")
    copy = shutil.copytree(planned.folder, tmp_path / "copy", ignore=ignore)
    assert "may lack the newest ratings" in refused("check", copy)
    assert f"All is well: {confirmed(clients)} judgments" in cli("check", planned.folder)


def test_a_user_who_may_only_read_backs_up_a_study_under_load(planned, server, tmp_path):
    with load(planned, server(planned.folder, "--raters-only")) as clients:
        progress(clients)
        earlier = {uid for client in clients for uid in list(client.confirmed)}
        with write_protected(planned.folder):
            unprivileged(cli, "backup", planned.folder, "--out", tmp_path / "copy")
    assert "All is well" in cli("check", tmp_path / "copy")
    with StudyFolder(tmp_path / "copy") as copy, copy.db.read() as session:
        assert earlier <= set(session.scalars(select(models.Judgment.uid)))


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_the_database_restarts(database, planned, server, postgres):
    running = server(planned.folder, "--raters-only")
    with load(planned, running) as clients:
        progress(clients)
        postgres.stop()
        try:
            all_fail(clients)
            assert status_of(f"{running.address}/health") == 503
        finally:
            postgres.start()
        progress(clients)
    assert status_of(f"{running.address}/health") == 200


def test_the_image_folder_goes_and_comes_back(planned, server):
    cli("plan", planned.folder, "--replace", "--prompts", 5)
    running = server(planned.folder, "--raters-only")
    with load(planned, running, raters=2) as clients:
        wait_until(lambda: all(client.idle for client in clients))
        (planned.folder / "images").rename(planned.folder / "gone")
        progress(clients)  # ratings need no files
        cli("plan", planned.folder, "--extend", "--prompts", 30)
        all_fail(clients)
        assert status_of(f"{running.address}/health") == 503
        (planned.folder / "gone").rename(planned.folder / "images")
        wait_until(lambda: status(planned).plans["score"].prompts_complete == 30)
    assert status(planned).plans["score"].losses == {}


def die_at_the_fifth_copy():
    """By then an import's rows are written and not committed."""
    copy_in, turns = image_files.copy_in, itertools.count(1)

    def copy(*arguments):
        if next(turns) == 5:
            os.kill(os.getpid(), signal.SIGKILL)
        copy_in(*arguments)

    image_files.copy_in = copy


def test_an_import_killed_halfway_leaves_nothing_and_can_be_repeated(
    database, empty, bench, tmp_path
):
    before = contents(empty)[0]
    importing = start(tmp_path / "log", "import", empty, bench, prepare=die_at_the_fifth_copy)
    importing.join()
    tables, images = contents(empty)
    assert (importing.exitcode, tables, len(images)) == (-signal.SIGKILL, before, 4)
    assert "Added: 4 prompts, 8 images" in cli("import", empty, bench)
    assert "All is well" in cli("check", empty)


def test_a_backup_made_under_load_is_a_whole_study(
    database, planned, server, tmp_path, monkeypatch
):
    with load(planned, server(planned.folder, "--raters-only")) as clients:
        progress(clients)
        earlier = {uid for client in clients for uid in list(client.confirmed)}
        cli("backup", planned.folder, "--out", copy := tmp_path / "copy")
    monkeypatch.delenv("ANNOTATE_DATABASE_URL", raising=False)
    assert "All is well" in cli("check", copy)
    with StudyFolder(copy) as restored, restored.db.read() as session:
        assert earlier <= set(session.scalars(select(models.Judgment.uid)))
    assert "not empty" in refused("backup", copy, "--out", planned.folder)


def test_a_move_to_postgres_keeps_everything_and_shuts_out_a_forgotten_server(
    planned, postgres, server, tmp_path
):
    ann = Rater(planned, "ann")
    ann.work(3)
    block, forgotten = ann.claim(), server(planned.folder, "--raters-only")
    findings(planned.folder)
    before, url = contents(planned.folder), postgres.new_database()
    unmoved = shutil.copytree(planned.folder, tmp_path / "unmoved")
    cli("move", planned.folder, "--to", url)
    assert not (planned.folder / "study.db").exists()
    assert contents(planned.folder) == before
    assert "already holds a study" in refused("move", unmoved, "--to", url)

    late = {
        "id": "late-answer",
        "item": block["items"][0]["id"],
        "answers": {row["id"]: 1 for row in block["rows"]},
    }
    with httpx.Client(
        cookies={f"annotate_rater_{planned.uid}": ann.token}, trust_env=False
    ) as http:
        assert http.post(f"{forgotten.address}/api/judgments", json=late).status_code == 503
        assert status_of(f"{forgotten.address}/health") == 503
        restarted = server(planned.folder, "--raters-only")
        assert (
            http.post(f"{restarted.address}/api/judgments", json=late).json()["saved"]
            == "late-answer"
        )
