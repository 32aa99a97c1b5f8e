"""Scales that nobody stated, and that the scores do not fit."""

from annotate_app import scales
from annotate_app.evidence import Evidence


def _misfit(evidence: Evidence, kind: str, rater: str | None = None) -> str | None:
    rows = evidence.rows
    theirs = (rows["kind"] == kind) & rows["score"].notna()
    if rater is not None:
        theirs &= rows["rater"] == rater
    if not theirs.any():
        return None
    low, high = rows.loc[theirs, ["scale_low", "scale_high"]].iloc[0]
    return scales.misfit(rows.loc[theirs, "score"].tolist(), (low, high))


def doubted_scales(evidence: Evidence) -> dict[str | None, str]:
    """Return why each doubted scale is doubted, by judge, and under None for the raters."""
    doubts: dict[str | None, str] = {}
    if evidence.human_scale_assumed and (problem := _misfit(evidence, "human")):
        doubts[None] = (
            f"The raters' scores {problem}. State their scale with --human-scale LOW HIGH."
        )
    for judge in sorted(evidence.assumed_scales):
        if problem := _misfit(evidence, "judge", judge):
            doubts[judge] = (
                f"The scores of judge {judge} {problem}. State its scale with --judge-scale LOW "
                "HIGH, or pass --judge-unscaled if it has none. In a study, import its scores "
                "again with that flag and --update."
            )
    return doubts
