"""Are the checklists sound? By their reviewers' answers, and by how the items were scored."""

from collections import Counter, defaultdict

import pandas as pd

from annotate_app.evidence import Evidence
from annotate_app.records import CANT_TELL, SCORED
from annotate_app.report.findings.common import Json, answers_to, nominal_agreement, share
from annotate_app.report.findings.scores import Scores

_ITEM = ["prompt_id", "criterion", "version"]
_NOTE = "note"
_MIN_IMAGES = 4  # that an item must have been scored on, before its scores say anything
_FAR = 40  # points, on average over those images
_EDGE = 25  # points from an end of the scale

_Key = tuple[str, str, int]


def _signals(scores: Scores) -> dict[_Key, list[str]]:
    rows = scores.rows[scores.rows["criterion"].str.startswith("checklist:")]
    given = rows[rows["rating"].isin(scores.independent["rating"])]
    images = (
        given.assign(unsure=given["state"] == CANT_TELL)
        .groupby([*_ITEM, "image"])
        .agg(mean=("points", "mean"), variance=("points", "var"), unsure=("unsure", "mean"))
    )

    def enough(values: "pd.Series[float]") -> "pd.Series[float]":
        """Each item's mean over its images, where there are enough."""
        by_item = values.dropna().groupby(level=_ITEM)
        return by_item.mean()[by_item.count() >= _MIN_IMAGES]

    scored = images.dropna(subset="mean")
    tests = {
        "everyone_passes": enough(1.0 * (scored["mean"] >= 100 - _EDGE)) == 1,
        "everyone_fails": enough(1.0 * (scored["mean"] <= _EDGE)) == 1,
        "raters_split": enough((2 * images["variance"]) ** 0.5)
        >= _FAR,  # with two raters, their distance
        "cant_tell": enough(images["unsure"]) >= 0.4,
    }
    at = pd.MultiIndex.from_frame(images.reset_index()[["criterion", "image"]])
    for judge in (name for name, scaled in scores.judges.items() if scaled):
        own = (
            rows[~rows["human"] & (rows["rater"] == judge)]
            .groupby(["criterion", "image"])["points"]
            .mean()
        )
        tests[f"judge_wrong:{judge}"] = (
            enough((images["mean"] - own.reindex(at).to_numpy()).abs()) >= _FAR
        )
    found: dict[_Key, list[str]] = defaultdict(list)
    for name, holds in tests.items():
        for key in holds.index[holds]:
            # Against raters who disagree, no judge can be right.
            if not (name.startswith("judge") and "raters_split" in found[key]):
                found[key].append(name)
    return found


def _reviewed(rows: pd.DataFrame) -> dict[_Key, Json]:
    items: dict[_Key, Json] = {}
    for row in rows[rows["criterion"] != ""].itertuples():
        key = str(row.prompt_id), str(row.criterion), int(str(row.version))
        blank: Json = {"text": row.item, "votes": {}, "rewrite": [], "duplicate": []}
        item = items.setdefault(key, blank)
        if row.state == _NOTE:
            item[str(row.question)].append(row.note)
        else:
            votes = item["votes"].setdefault(row.question, {"yes": 0, "no": 0, CANT_TELL: 0})
            votes[CANT_TELL if row.state != SCORED else "yes" if row.answer else "no"] += 1
    for item in items.values():
        leads = {question: votes["yes"] - votes["no"] for question, votes in item["votes"].items()}
        item["failed"] = [question for question, lead in leads.items() if lead < 0]
        item["valid"] = False if item["failed"] else (True if all(leads.values()) else None)
    return items


def _summary(evidence: Evidence, rows: pd.DataFrame, items: dict[_Key, Json]) -> Json:
    newest = {key[:2]: items[key] for key in sorted(items)}
    verdicts = pd.DataFrame(
        {
            "prompt_id": [prompt for prompt, _ in newest],
            "answer": [i["valid"] for i in newest.values()],
        }
    ).astype({"answer": float})
    questions = rows[rows["state"] != _NOTE].groupby("question", sort=False)
    missing = rows[rows["question"] == "missing"]
    return {
        "prompts": rows["prompt_id"].nunique(),
        "reviewed": len(newest),
        "undecided": int(verdicts["answer"].isna().sum()),
        "valid": share(verdicts),
        "questions": {
            name: {
                "yes": share(own),
                **nominal_agreement(own, ("criterion", "version"), [0, 1], evidence.seed),
            }
            for name, own in questions
        },
        "missing": missing[["prompt_id", "note"]].to_dict("records"),
    }


def _badness(item: Json) -> tuple[float, ...]:
    against = [v["no"] / max(1, v["yes"] + v["no"]) for v in item["votes"].values()]
    mild = set(item["signals"]) <= {"everyone_passes", "everyone_fails"}
    return -len(item["failed"]), mild, -sum(against), -len(item["duplicate"] + item["rewrite"])


def checklist(scores: Scores) -> Json | None:
    """An item is valid if most reviewers say yes to every question, and invalid if most say no to
    one. Anything between is undecided, and stays out of the share."""
    evidence = scores.evidence
    rows = answers_to(evidence, "checklist", "criterion", "version")
    items, signals = {} if rows is None else _reviewed(rows), _signals(scores)
    if rows is None and not signals and not evidence.decisions:
        return None
    unreviewed: Json = {"votes": {}, "failed": [], "valid": None, "rewrite": [], "duplicate": []}
    listed = [
        {
            **dict(zip(_ITEM, key, strict=True)),
            "prompt": evidence.prompts.get(key[0]),
            **(items.get(key) or {"text": evidence.criteria.get(key), **unreviewed}),
            "signals": signals.get(key, []),
            "decision": evidence.decisions.get(key[:2]),
        }
        for key in sorted({*items, *signals})
    ]
    questioned = [
        item
        for item in listed
        if item["signals"]
        or item["rewrite"]
        or item["duplicate"]
        or (item["votes"] and not item["valid"])
    ]
    return {
        "review": None if rows is None else _summary(evidence, rows, items),
        "signals": dict(Counter(name for names in signals.values() for name in names)),
        "decisions": dict(Counter(evidence.decisions.values())),
        "items": sorted(questioned, key=_badness),
    }
