"""An open dashboard notices what a command stores meanwhile."""

import pytest

from annotate_app.api.live_findings import LiveFindings
from tests.loop.scripted import Server, error
from tests.loop.test_chat_judge import flags, honest, which
from tests.support.helpers import Rater, cli, invoke, write


@pytest.fixture
def failing_judge():
    """Start a chat server that refuses the images of the third prompt, and scores the others."""
    server = Server(lambda request: error(400) if which(request)[0] == 2 else honest(request))
    yield server
    server.stop()


def test_a_judges_failures_and_scores_show(database, study, failing_judge):
    live = LiveFindings(study)
    for prompts in (1, 2):
        cli("judge", study.folder, *flags(failing_judge), "--prompts", prompts)
        assert live.get().findings.systems[0].judges["chat"].n == prompts
    invoke("judge", study.folder, *flags(failing_judge), "--prompts", 3)
    assert any("chat failed on 2" in line for line in live.get().findings.warnings)
    assert live.get() is live.get()


def test_searches_show(database, study, tmp_path):
    live, corpus = LiveFindings(study), write(tmp_path / "corpus/a.txt", "A request").parent
    for prompts in (1, 4):
        blind = "--mode", "blind", "--corpus", corpus, "--prompts", prompts
        cli("reason", study.folder, "--system", "heron", *blind)
        assert [one.rate.n for one in live.get().findings.search_rates] == [prompts]


def test_a_loss_by_a_revoked_link_shows(database, study):
    cli("plan", study.folder)
    cli("invite", study.folder, "ann", "--languages", "en")
    Rater(study, "li")
    live = LiveFindings(study)
    assert not live.get().findings.plan.losses
    cli("revoke", study.folder, "li")
    assert list(live.get().findings.plan.losses) == ["p2"]
