"""Simulated raters, who claim and submit as the rating page does."""

import random
from collections.abc import Callable
from typing import Any, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotate_app.db.models import Criterion, Image, Item, Prompt, System, utcnow
from annotate_app.demo.scenes import scenes
from annotate_app.demo.truth import Truth, planted_item, retrieval_is_wrong
from annotate_app.records import NOT_APPLICABLE
from annotate_app.study.folder import StudyFolder
from annotate_app.study.raters import invites
from annotate_app.study.rating import assignment
from annotate_app.study.rating.blocks import rows_of
from annotate_app.study.rating.submissions import Submission, record

LENIENCY = {f"simulated-{n}": shift for n, shift in enumerate((-0.2, -0.1, 0, 0.1, 0.2), 1)}
_NOISE = 0.4
_SLIP = 0.03  # the chance of a wrong yes or no
_SCENES = scenes()


class _Seen(NamedTuple):
    rater: str
    prompt: str
    systems: list[str]
    rows: dict[str, tuple[str, str]]  # each row's criterion and question, by its id
    rng: random.Random

    def truth(self, panel: int = 0) -> Truth:
        return Truth.of(self.prompt, _SCENES[self.prompt], self.systems[panel])

    def says(self, true: bool) -> float:
        return float(true != (self.rng.random() < _SLIP))


def _score(seen: _Seen) -> dict[str, Any]:
    scores = seen.truth().as_seen(seen.rng, _NOISE, LENIENCY[seen.rater])
    answers = {id_: scores[key] for id_, (key, _) in seen.rows.items()}
    return {"answers": {id_: NOT_APPLICABLE if v is None else v for id_, v in answers.items()}}


def _compare(seen: _Seen) -> dict[str, Any]:
    left, right = (len(t.wrong) + t.blurred / 2 for t in (seen.truth(0), seen.truth(1)))
    lead = right - left + seen.rng.gauss(0, 0.3)
    return {"answers": {"better": 0.5 if abs(lead) < 0.35 else float(lead > 0)}}


def _checklist(seen: _Seen) -> dict[str, Any]:
    planted = planted_item(seen.prompt)
    faulty = ("checklist:3", planted and planted.fails)
    answers = {id_: seen.says(row != faulty) for id_, row in seen.rows.items() if row[1] in _ASKED}
    notes = {
        id_: planted.rewrite
        for id_, row in seen.rows.items()
        if planted and row == ("checklist:3", "rewrite")
    }
    return {"answers": answers, "notes": notes}


def _retrieval(seen: _Seen) -> dict[str, Any]:
    wrong = retrieval_is_wrong(seen.prompt, seen.systems[0])
    facts = {
        "relevant": True,
        "right": not wrong,
        "copied": not seen.truth().wrong,
        "corrupted": wrong,
    }
    return {"answers": {question: seen.says(true) for question, true in facts.items()}}


_ASKED = ("answerable", "required", "correct", "nontrivial")
_ANSWERS: dict[str, Callable[[_Seen], dict[str, Any]]] = {
    "score": _score,
    "compare": _compare,
    "checklist": _checklist,
    "retrieval": _retrieval,
}


def _work(study: StudyFolder, session: Session, turns: list[str]) -> None:
    ids = {name: invites.find_rater(session, name).id for name in LENIENCY}
    prompts = dict(session.execute(select(Prompt.id, Prompt.key)).all())
    systems = dict(session.execute(select(Image.id, System.name).join(System)).all())
    keys: dict[int | None, str] = dict(session.execute(select(Criterion.id, Criterion.key)).all())
    for name in turns:
        if (block := assignment.claim(study, session, ids[name], utcnow())) is None:
            continue
        asked = rows_of(study, session, block.task, block.criterion_ids)
        rows = {row.id: (keys.get(row.criterion_id, ""), row.question) for row in asked}
        for item in session.scalars(select(Item).filter_by(block_id=block.id)).all():
            prompt = prompts[block.prompt_id]
            shown = [systems[image] for image in (item.image_id, item.other_image_id) if image]
            rng = random.Random(" ".join([name, prompt, *shown]))
            given = _ANSWERS[block.task](_Seen(name, prompt, shown, rows, rng))
            seconds = round(rng.uniform(0.8, 1.6) * (5 + 2 * len(given["answers"])), 1)
            submission = Submission(id=item.token, item=item.token, seconds=seconds, **given)
            record(study, session, ids[name], submission, utcnow())
        session.expire_all()


def simulate(study: StudyFolder, task: str, prompts: int) -> None:
    """Two of the panel take each of the next open prompts."""
    invites.invite(study, list(LENIENCY), simulated=True, tasks=[task])
    rng = random.Random(0)
    with study.db.write() as session:
        _work(
            study, session, [name for _ in range(prompts) for name in rng.sample(list(LENIENCY), 2)]
        )
    invites.revoke(study, list(LENIENCY))
