"""Simulated raters, who claim and submit as the rating page does."""

import random

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotate_app.demo.scenes import scenes
from annotate_app.demo.truth import Truth
from annotate_app.records import NOT_APPLICABLE
from annotate_app.study import assignment, invites
from annotate_app.study.folder import Study
from annotate_app.study.recording import Submission, record
from db.models import Block, Criterion, Image, Item, Prompt, System, utcnow

LENIENCY = {f"simulated-{n}": shift for n, shift in enumerate((-0.2, -0.1, 0, 0.1, 0.2), 1)}
_NOISE = 0.4
_SCENES = scenes()


def _score(study: Study, session: Session, name: str, block: Block) -> None:
    rows = select(Criterion.key, Criterion.id).where(Criterion.id.in_(block.criterion_ids))
    ids = dict(session.execute(rows).all())
    items = select(Item.token, Prompt.key, System.name).join(Image, Item.image_id == Image.id)
    for token, prompt, system in session.execute(
        items.join(Prompt).join(System).where(Item.block_id == block.id)
    ):
        rng = random.Random(f"{name} {prompt} {system}")
        seen = Truth.of(prompt, _SCENES[prompt], system).as_seen(rng, _NOISE, LENIENCY[name])
        answers = {
            ids[key]: NOT_APPLICABLE if score is None else score for key, score in seen.items()
        }
        submission = Submission(
            id=token, item=token, answers=answers, seconds=round(rng.uniform(18, 40), 1)
        )
        record(study, session, block.rater_id, submission, utcnow())


def simulate(study: Study, prompts: int) -> None:
    """Two of the panel rate each of the plan's first prompts."""
    invites.invite(study, list(LENIENCY), simulated=True)
    invites.revoke(study, list(LENIENCY))
    rng = random.Random(0)
    with study.db.write() as session:
        ids = {name: invites.find_rater(session, name).id for name in LENIENCY}
        for _ in range(prompts):
            for name in rng.sample(list(LENIENCY), 2):
                if block := assignment.claim(study, session, ids[name], utcnow()):
                    _score(study, session, name, block)
