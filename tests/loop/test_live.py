"""An open dashboard notices what a command stores meanwhile."""

from annotate_app.api.live_findings import LiveFindings
from tests.loop.scripted import error
from tests.loop.test_chat_judge import flags, honest, which
from tests.support.helpers import Rater, cli, invoke, write


def test_a_judges_failures_and_scores_show(database, study, serve):
    live = LiveFindings(study)
    server = serve(lambda request: error(400) if which(request)[0] == 2 else honest(request))
    for prompts in (1, 2):
        cli("judge", study.folder, *flags(server), "--prompts", prompts)
        assert live.get().findings["systems"][0]["judges"]["chat"]["n"] == prompts
    invoke("judge", study.folder, *flags(server), "--prompts", 3)
    assert any("chat failed on 2" in line for line in live.get().findings["warnings"])
    assert live.get() is live.get()


def test_searches_show(database, study, tmp_path):
    live, corpus = LiveFindings(study), write(tmp_path / "corpus/a.txt", "A request").parent
    for prompts in (1, 4):
        blind = "--mode", "blind", "--corpus", corpus, "--prompts", prompts
        cli("reason", study.folder, "--system", "heron", *blind)
        assert [one["rate"]["n"] for one in live.get().findings["search_rates"]] == [prompts]


def test_a_loss_by_a_revoked_link_shows(database, study):
    cli("plan", study.folder)
    cli("invite", study.folder, "ann", "--languages", "en")
    Rater(study, "li")
    live = LiveFindings(study)
    assert not live.get().findings["plan"]["losses"]
    cli("revoke", study.folder, "li")
    assert list(live.get().findings["plan"]["losses"]) == ["p2"]
