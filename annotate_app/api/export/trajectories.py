"""Reasoner trajectories in TRL's conversational format, and which of them are accepted."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from sqlalchemy import select

from annotate_app.api.export.preferences import audit_warning, image_scores
from annotate_app.api.export.tables import write_table
from annotate_app.db.models import File, Prompt, Run, System, Trajectory
from annotate_app.errors import AnnotateError
from annotate_app.study.folder import StudyFolder


def beats_its_group(rewards: "pd.Series[float]", *groups: "pd.Series[Any]") -> "pd.Series[bool]":
    """Strictly: where all rollouts tie, there is nothing to learn."""
    return rewards > rewards.groupby(list(groups)).transform("mean") + 1e-9


def stored(study: StudyFolder) -> pd.DataFrame:
    query = select(
        Prompt.key.label("prompt_id"),
        System.name.label("system"),
        Prompt.split,
        Trajectory.refined_prompt,
        Trajectory.searched,
        Trajectory.reward,
        Trajectory.accepted,
        Trajectory.messages,
    )
    with study.db.read() as session:
        rows = session.execute(
            query.select_from(Trajectory).join(Prompt).join(System).order_by(Prompt.id, System.id)
        )
        return pd.DataFrame(rows.all(), columns=list(rows.keys())).astype(
            {"reward": float, "prompt_id": "str", "system": "str"}
        )


def mean_scores(
    study: StudyFolder, judge: str | None, component: str | None = None
) -> pd.DataFrame:
    """Each system's score on each prompt, over its samples."""
    scores = image_scores(study, judge, component)
    return scores.groupby(["prompt_id", "system"], as_index=False)[["score"]].mean()


def _accepted(study: StudyFolder, rows: pd.DataFrame, judge: str | None) -> pd.DataFrame:
    """As recalibration decided. Otherwise a group is one prompt's systems on the same weights."""
    if judge is None and rows["accepted"].notna().any():
        return rows[rows["accepted"].eq(True)]
    with study.db.read() as session:
        made = session.execute(select(Run.name, Run.settings).filter_by(step="generate"))
        weights = {name: settings.get("revision", "") for name, settings in made}
    rows = rows.merge(mean_scores(study, judge))
    generator = rows["system"].map(lambda name: weights.get(name, ""))
    rows = rows.assign(reward=rows["score"])
    return rows[beats_its_group(rows["reward"], rows["prompt_id"], generator)]


def _turns(messages: Sequence[dict[str, Any]], with_pictures: bool) -> list[dict[str, Any]]:
    def content(parts: Sequence[Any]) -> str | list[dict[str, str]]:
        if not with_pictures:
            return "\n".join(parts)
        return [
            {"type": "text", "text": part + "\n" * (index < len(parts))}
            if isinstance(part, str)
            else {"type": "image"}
            for index, part in enumerate(parts, 1)
        ]

    return [{"role": one["role"], "content": content(one["parts"])} for one in messages]


def conversations(study: StudyFolder, rows: pd.DataFrame) -> pd.DataFrame:
    """A column holds one type, so one trajectory with pictures gives all of them typed parts."""
    rows = rows[rows["messages"].map(bool).astype(bool)]  # a blind search says nothing
    with study.db.read() as session:
        paths = dict(session.execute(select(File.sha256, File.path)).all())
    shown = [
        [
            str(study.folder / paths[p["sha256"]])
            for one in own
            for p in one["parts"]
            if isinstance(p, dict)
        ]
        for own in rows["messages"]
    ]
    lines = rows[["prompt_id", "system", "split", "reward"]].copy()
    lines["messages"] = rows["messages"].map(lambda own: _turns(own, any(shown)))
    if any(shown):
        lines["images"] = pd.Series(shown, index=lines.index, dtype=object)
    return lines


def export_trajectories(
    study: StudyFolder, path: Path, judge: str | None = None, everything: bool = False
) -> tuple[int, list[str]]:
    """The lines written, and any warnings."""
    if path.suffix.lower() != ".jsonl":
        raise AnnotateError(f"{path}: trajectories are nested, so the name must end in .jsonl.")
    if (rows := stored(study)).empty:
        raise AnnotateError("The study has no trajectories. Make them with: annotate-app reason")
    lines = conversations(study, rows if everything else _accepted(study, rows, judge))
    warnings = audit_warning(lines.loc[lines["split"] == "audit", "prompt_id"])
    if lines.empty:
        warnings.append(
            "No trajectory beat the others of its prompt. That takes two systems on one generator, "
            "scored by people or by --judge NAME. For every trajectory, pass --all."
        )
    return write_table(lines, path), warnings
