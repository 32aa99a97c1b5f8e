"""Whether the checklists are sound, by their reviewers' answers and by the items' scores."""

from collections import Counter, defaultdict
from typing import NamedTuple, cast

import pandas as pd

from annotate_app.evidence import Evidence
from annotate_app.records import CANT_TELL, SCORED
from annotate_app.report import models
from annotate_app.report.findings.common import answers_to, nominal_agreement, share
from annotate_app.report.findings.scores import Scores

_NOTE = "note"
_MIN_IMAGES = 4  # that an item must have been scored on, before its scores say anything
_FAR = 40  # points, on average over those images
_EDGE = 25  # points from an end of the scale


class _ItemKey(NamedTuple):
    """One wording of one checklist item. The fields are named after the tables' columns."""

    prompt_id: str
    criterion: str
    version: int


def _mean_per_item(per_image: "pd.Series[float]") -> "pd.Series[float]":
    """Return each item's mean over its images, for the items that have enough images."""
    by_item = per_image.dropna().groupby(level=list(_ItemKey._fields))
    return by_item.mean()[by_item.count() >= _MIN_IMAGES]


def _signals(scores: Scores) -> dict[_ItemKey, list[str]]:
    """Return the doubts that the scores raise, for each item that has any."""
    rows = scores.rows[scores.rows["criterion"].str.startswith("checklist:")]
    by_people = rows[rows["rating"].isin(scores.independent["rating"])]
    images = (
        by_people.assign(unsure=by_people["state"] == CANT_TELL)
        .groupby([*_ItemKey._fields, "image"])
        .agg(mean=("points", "mean"), variance=("points", "var"), unsure=("unsure", "mean"))
    )
    means = images["mean"].dropna()
    rater_distance = (2 * images["variance"]) ** 0.5  # with two raters, how far apart they are
    tests = {
        "everyone_passes": _mean_per_item((means >= 100 - _EDGE).astype(float)) == 1,
        "everyone_fails": _mean_per_item((means <= _EDGE).astype(float)) == 1,
        "raters_split": _mean_per_item(rater_distance) >= _FAR,
        "cant_tell": _mean_per_item(images["unsure"]) >= 0.4,
    }
    rated_rows = pd.MultiIndex.from_frame(images.reset_index()[["criterion", "image"]])
    for judge in scores.scaled_judges:
        by_judge = rows[~rows["human"] & (rows["rater"] == judge)]
        judge_points = by_judge.groupby(["criterion", "image"])["points"].mean()
        distance = (images["mean"] - judge_points.reindex(rated_rows).to_numpy()).abs()
        tests[f"judge_wrong:{judge}"] = _mean_per_item(distance) >= _FAR

    signals: dict[_ItemKey, list[str]] = defaultdict(list)
    for name, holds in tests.items():
        for prompt_id, criterion, version in holds.index[holds]:
            item_signals = signals[_ItemKey(prompt_id, criterion, version)]
            # Against raters who disagree, no judge can be right.
            if not (name.startswith("judge") and "raters_split" in item_signals):
                item_signals.append(name)
    return signals


def _unreviewed_item(evidence: Evidence, key: _ItemKey, text: str | None) -> models.ChecklistItem:
    """Return an item with no answers and no signals yet."""
    decision = evidence.decisions.get((key.prompt_id, key.criterion))
    return models.ChecklistItem(
        prompt_id=key.prompt_id,
        criterion=key.criterion,
        version=key.version,
        prompt=evidence.prompts.get(key.prompt_id),
        text=text,
        votes={},
        rewrite=[],
        duplicate=[],
        failed=[],
        valid=None,
        signals=[],
        decision=cast(models.Decision | None, decision),
    )


def _count_vote(item: models.ChecklistItem, question: str, state: str, answer: bool) -> None:
    """Add one reviewer's answer to an item's votes."""
    votes = item.votes.setdefault(question, models.Votes(yes=0, no=0, cant_tell=0))
    if state != SCORED:
        votes.cant_tell += 1
    elif answer:
        votes.yes += 1
    else:
        votes.no += 1


def _reviewed_items(evidence: Evidence, rows: pd.DataFrame) -> dict[_ItemKey, models.ChecklistItem]:
    """Collect the reviewers' votes and notes on each item, and decide whether it is valid."""
    items: dict[_ItemKey, models.ChecklistItem] = {}
    for row in rows[rows["criterion"] != ""].itertuples():
        key = _ItemKey(str(row.prompt_id), str(row.criterion), int(str(row.version)))
        if key not in items:
            items[key] = _unreviewed_item(evidence, key, str(row.item))
        item = items[key]
        if row.state == _NOTE:
            notes = {"rewrite": item.rewrite, "duplicate": item.duplicate}
            notes[str(row.question)].append(str(row.note))
        else:
            _count_vote(item, str(row.question), str(row.state), bool(row.answer))
    for item in items.values():
        item.failed = [question for question, votes in item.votes.items() if votes.no > votes.yes]
        if item.failed:
            item.valid = False
        elif all(votes.yes > votes.no for votes in item.votes.values()):
            item.valid = True
    return items


def _summary(
    evidence: Evidence, rows: pd.DataFrame, items: dict[_ItemKey, models.ChecklistItem]
) -> models.ChecklistReview:
    """Sum up the review. An item counts once, in the newest wording that was reviewed."""
    newest = {(key.prompt_id, key.criterion): items[key] for key in sorted(items)}
    verdicts = pd.DataFrame(
        {
            "prompt_id": [item.prompt_id for item in newest.values()],
            "answer": [item.valid for item in newest.values()],
        }
    ).astype({"answer": float})
    questions = {}
    for question, answers in rows[rows["state"] != _NOTE].groupby("question", sort=False):
        agreement = nominal_agreement(answers, ("criterion", "version"), [0, 1], evidence.seed)
        questions[str(question)] = models.QuestionSummary(
            yes=share(answers),
            cant_tell=agreement.cant_tell,
            alpha=agreement.alpha,
            raw_agreement=agreement.raw_agreement,
            ac1=agreement.ac1,
        )
    missing = rows[rows["question"] == "missing"]
    return models.ChecklistReview(
        prompts=rows["prompt_id"].nunique(),
        reviewed=len(newest),
        undecided=int(verdicts["answer"].isna().sum()),
        valid=share(verdicts),
        questions=questions,
        missing=[
            models.MissingItem(prompt_id=prompt_id, note=note)
            for prompt_id, note in zip(missing["prompt_id"], missing["note"], strict=True)
        ],
    )


def _is_in_doubt(item: models.ChecklistItem) -> bool:
    if item.signals or item.rewrite or item.duplicate:
        return True
    return bool(item.votes) and not item.valid


def _worst_first(item: models.ChecklistItem) -> tuple[float, ...]:
    """Return a sort key that puts the item with the most against it first."""
    shares_of_no = [votes.no / max(1, votes.yes + votes.no) for votes in item.votes.values()]
    only_mild_signals = set(item.signals) <= {"everyone_passes", "everyone_fails"}
    notes = len(item.duplicate) + len(item.rewrite)
    return -len(item.failed), only_mild_signals, -sum(shares_of_no), -notes


def checklist(scores: Scores) -> models.Checklist | None:
    """Find the checklist items in doubt. Return None with no review, signal or decision.

    An item is valid if most reviewers say yes to every question, and invalid if most say no to
    one. Anything between is undecided, and stays out of the share of valid items.
    """
    evidence = scores.evidence
    rows = answers_to(evidence, "checklist", "criterion", "version")
    reviewed = {} if rows is None else _reviewed_items(evidence, rows)
    signals = _signals(scores)
    if rows is None and not signals and not evidence.decisions:
        return None
    in_doubt = []
    for key in sorted(reviewed.keys() | signals.keys()):
        item = reviewed.get(key) or _unreviewed_item(evidence, key, evidence.criteria.get(key))
        item.signals = signals.get(key, [])
        if _is_in_doubt(item):
            in_doubt.append(item)
    signal_counts: Counter[str] = Counter()
    for names in signals.values():
        signal_counts.update(names)
    decisions = [cast(models.Decision, decision) for decision in evidence.decisions.values()]
    return models.Checklist(
        review=None if rows is None else _summary(evidence, rows, reviewed),
        signals=signal_counts,
        decisions=Counter(decisions),
        items=sorted(in_doubt, key=_worst_first),
    )
