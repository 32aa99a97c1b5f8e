"""What the report is told about the raters and the owner's decisions on them."""

from collections import defaultdict

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from annotate_app.db.models import (
    Adjudication,
    Event,
    Image,
    Judgment,
    Prompt,
    Rater,
    Run,
    System,
    Trajectory,
)
from annotate_app.errors import count, listing
from annotate_app.evidence import RaterFacts, pseudonym
from annotate_app.study.folder import StudyFolder
from annotate_app.study.raters.exclusion import freed_by
from annotate_app.study.rating import quality_checks


def rater_facts(study: StudyFolder, session: Session) -> dict[str, RaterFacts]:
    """Of everyone who has answered anything. A pseudonym's number never changes."""
    graded = {
        use: quality_checks.against_gold(study, session, use) for use in ("qualification", "gold")
    }
    graded["repeat"] = quality_checks.against_themselves(study, session)
    exclusions = select(Event.rater_id, Event.details).filter_by(kind="excluded").order_by(Event.id)
    reasons = {rater_id: details["reason"] for rater_id, details in session.execute(exclusions)}
    has_rated = exists().where(Judgment.rater_id == Rater.id)
    return {
        rater.name: RaterFacts(
            pseudonym(number, rater.simulated),
            rater.simulated,
            reasons[rater.id] if rater.excluded else None,
            {use: own[rater.id] for use, own in graded.items() if rater.id in own},
        )
        for number, (rater, active) in enumerate(
            session.execute(select(Rater, has_rated).order_by(Rater.id)), 1
        )
        if active
    }


def freed_blocks(session: Session) -> list[tuple[int, int]]:
    excluded = session.scalars(select(Rater).where(Rater.excluded)).all()
    return [freed for rater in excluded for freed in freed_by(session, rater)]


def adjudication_counts(session: Session) -> dict[str, int]:
    settled = session.execute(select(Adjudication.image_id, Adjudication.criterion_id).distinct())
    is_row = [criterion_id is not None for _, criterion_id in settled]
    return {"rows": sum(is_row), "flags": len(is_row) - sum(is_row)}


def searched(session: Session) -> dict[str, dict[str, bool]]:
    """By system and audited prompt, wherever a lane or a reasoner said so."""
    flag = Image.details["searched"].as_boolean()
    drawn = select(System.name, Prompt.key, flag).select_from(Image).where(flag.is_not(None))
    reasoned = select(System.name, Prompt.key, Trajectory.searched).select_from(Trajectory)
    found: dict[str, dict[str, bool]] = defaultdict(dict)
    for query in (drawn, reasoned):
        for system, prompt, did in session.execute(
            query.join(System).join(Prompt).where(Prompt.split == "audit")
        ):
            found[system][prompt] = did
    return dict(found)


def training_systems(session: Session) -> set[str]:
    """Those with work on the train split and none on the audit's, such as training's candidates."""

    def has(split: str) -> set[str]:
        return {
            name
            for table in (Image, Trajectory)
            for name in session.scalars(
                select(System.name).where(
                    exists().where(
                        table.system_id == System.id,
                        table.prompt_id == Prompt.id,
                        Prompt.split == split,
                    )
                )
            )
        }

    return (
        has("train") - has("audit")
        if session.scalar(select(exists().where(Prompt.split == "train")))
        else set()
    )


def leak_warnings(session: Session, audited: set[str]) -> list[str]:
    """A prompt can be moved to the audit split after it was trained on."""
    runs = session.execute(select(Run.name, Run.settings).filter_by(step="cotrain"))
    return [
        f"{name} was trained on {count(len(seen), 'audited prompt')}, which flatters its gains: "
        f"{listing(seen)}."
        for name, settings in runs
        if (seen := sorted(audited.intersection(settings["trained_on"])))
    ]
