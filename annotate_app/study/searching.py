"""What the report needs to know of searches and training."""

from collections import defaultdict

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from annotate_app.errors import count, listing
from db.models import Image, Prompt, Run, System, Trajectory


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
