"""The main results beside the same results under another choice."""

from annotate_app.errors import count
from annotate_app.exports.document import Block, Cell, Table, Text
from annotate_app.report.document import wording
from annotate_app.report.findings import Json


def beside(findings: Json, other: Json, name: str, labels: tuple[str, str]) -> list[Block]:
    def heads(*titles: str) -> list[str]:
        return [f"{title}, {label}" for title in titles for label in labels]

    both = list(zip(findings["contrasts"], other["contrasts"], strict=False))
    gains: list[list[Cell]] = [
        [
            wording.pair(pair[0]),
            wording.judge_label(pair[0]),
            *(wording.gain(one[key]) for key in ("judge_gain", "human_gain") for one in pair),
            *map(wording.verdict_label, pair),
        ]
        for pair in both
    ]
    scores: list[list[Cell]] = [
        [
            pair[0]["name"],
            scorer,
            *(wording.points(one["judges"].get(judge) if judge else one["human"]) for one in pair),
        ]
        for pair in zip(findings["systems"], other["systems"], strict=True)
        for judge, scorer in [
            *((j, j) for j in findings["judges"]),
            (None, wording.people(findings)),
        ]
    ]
    changed = sum(first["verdict"] != second["verdict"] for first, second in both)
    summary = (
        f"The choice changes {count(changed, 'verdict')}." if changed else "No verdict changes."
    )
    alphas = [
        wording.coefficient(alpha) for alpha in (findings["agreement"]["alpha"], other["alpha"])
    ]
    if all(alphas):
        summary += f" Alpha is {alphas[0]} ({labels[0]}) and {alphas[1]} ({labels[1]})."
    columns = ["Contrast", "Judge", *heads("Judge's gain", "Raters' gain", "Verdict")]
    return [
        Text(summary),
        Table(f"gains_{name}", "Gains and verdicts, both ways.", columns, gains, not changed),
        Table(
            f"systems_{name}",
            "Scores, both ways.",
            ["System", "Scored by", *heads("Score")],
            scores,
            True,
        ),
    ]
