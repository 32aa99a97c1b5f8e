"""The sections on checklists, side-by-side choices and retrieval."""

from annotate_app.errors import count
from annotate_app.exports.document import Block, Bullets, Cell, Heading, Table, Text
from annotate_app.report.document import variants, wording
from annotate_app.report.findings import Json

QUESTIONS = {
    "answerable": "Answerable from an image",
    "required": "Required by the prompt",
    "correct": "Factually right",
    "nontrivial": "Non-trivial",
    "relevant": "Relevant",
    "right": "Factually right",
    "copied": "Copied wholesale",
    "corrupted": "Corrupted the image",
}
_SIGNALS = {
    "everyone_passes": "every image passes",
    "everyone_fails": "every image fails",
    "raters_split": "raters split",
    "cant_tell": "raters can't tell",
}
_AGREEMENT_HEADS = ["Can't tell (%)", "Alpha (nominal)", "Same answer", "Gwet's AC1"]
_WORST = 12


def _agreement(found: Json) -> list[Cell]:
    coefficients = (wording.coefficient(found[key]) for key in ("alpha", "raw_agreement", "ac1"))
    return [wording.plain(100 * found["cant_tell"]), *coefficients]


def _signal(name: str) -> str:
    return _SIGNALS.get(name) or f"judge {name.partition(':')[2]} differs from the raters"


def objections(item: Json) -> str:
    """Everything that speaks against an item."""
    parts = [
        f"not {QUESTIONS[question].lower()} ({votes['no']} of {sum(votes.values())})".replace(
            "not non-", ""
        )
        if votes["no"]
        else f"unsure whether {QUESTIONS[question].lower()}"
        for question, votes in item["votes"].items()
        if votes["no"] >= votes["yes"]
    ]
    parts += [f"duplicate of {key}" for key in dict.fromkeys(item["duplicate"])]
    parts += map(_signal, item["signals"])
    return "; ".join([*parts, *(f"proposed: “{text}”" for text in dict.fromkeys(item["rewrite"]))])


def _items_table(name: str, caption: str, items: list[Json], folded: bool) -> Table:
    rows: list[list[Cell]] = [
        [f"{i['prompt_id']} {i['criterion']}", i["text"], objections(i), i["decision"]]
        for i in items
    ]
    return Table(name, caption, ["Item", "Wording", "Against it", "Owner's decision"], rows, folded)


def validity(review: Json) -> str:
    valid = wording.percentage(review["valid"])
    share = (
        f"{valid.point}% {valid.interval} of the decided ones are valid"
        if valid
        else "none is decided"
    )
    return f"Of {count(review['reviewed'], 'checklist item')} reviewed, {share}."


def checklist(findings: Json) -> list[Block]:
    if (found := findings["checklist"]) is None:
        return []
    blocks: list[Block] = []
    if review := found["review"]:
        rule = (
            " An item is valid when most reviewers say yes to all four questions, and invalid when "
            f"most say no to one. Undecided, and left out of the share: {review['undecided']:,}."
        )
        rows: list[list[Cell]] = [
            [QUESTIONS[name], wording.percentage(one["yes"]), *_agreement(one)]
            for name, one in review["questions"].items()
        ]
        caption = f"The answers of the {wording.people(findings)} who reviewed the items, with 95% intervals."
        blocks += [
            Text(validity(review) + rule),
            Table("checklist_questions", caption, ["Question", "Yes (%)", *_AGREEMENT_HEADS], rows),
        ]
    if found["signals"]:
        note = (
            "The scores point at items too. With only a few images per item, these are leads: an "
            "item that every image fails may simply be hard."
        )
        blocks += [
            Text(note),
            Bullets(
                [f"{count(n, 'item')}: {_signal(name)}." for name, n in found["signals"].items()]
            ),
        ]
    blocks.append(
        _items_table("checklist_worst", "The items most in doubt.", found["items"][:_WORST], False)
    )
    if len(found["items"]) > _WORST:
        blocks.append(_items_table("checklist_items", "Every item in doubt.", found["items"], True))
    if review:
        missing = [[one["prompt_id"], one["note"]] for one in review["missing"]]
        blocks.append(
            Table(
                "checklist_missing",
                "What reviewers found missing.",
                ["Prompt", "Missing"],
                missing,
                True,
            )
        )
    if without := findings["without_dropped_items"]:
        blocks.append(Heading(f"Without the {count(found['decisions']['drop'], 'dropped item')}"))
        blocks += variants.beside(
            findings, without, "without_dropped", ("all items", "without them")
        )
    return blocks


def side_by_side(findings: Json) -> list[Block]:
    if (found := findings["side_by_side"]) is None:
        return []
    people = wording.people(findings)
    sentences = [
        f"{people.capitalize()} chose between two images on {count(found['prompts'], 'prompt')}."
    ]
    if left := wording.percentage(found["left_share"]):
        bias = "a position bias" if found["position_bias"] else "no clear position bias"
        sentences.append(
            f"Ties aside, they chose the left one in {left.point}% {left.interval} of cases: {bias}."
        )
    pairs: list[list[Cell]] = [
        [
            wording.pair(one),
            wording.percentage(one["win_rate"]),
            one["wins"],
            one["ties"],
            one["losses"],
        ]
        for one in found["pairs"]
    ]
    return [
        Text(" ".join(sentences)),
        Table(
            "win_rates",
            "How often the later system wins, a tie counting half, with 95% intervals. 50 is no difference.",
            ["Contrast", "Win rate (%)", "Wins", "Ties", "Losses"],
            pairs,
        ),
        Table(
            "strengths",
            "Bradley-Terry strengths in log-odds from the average system, with 95% intervals. A lead "
            "of 1 means winning 73% of the time.",
            ["System", "Strength"],
            [[one["system"], wording.gain(one["strength"], 2)] for one in found["strengths"] or ()],
        ),
        Table(
            "judge_picks",
            "How often the judge scores higher the image that a rater chose, where neither tied.",
            ["Judge", "Same pick (%)", "Choices", "Judge's ties"],
            [
                [
                    name,
                    wording.percentage(one["same_pick"]),
                    one["same_pick"]["n"],
                    one["judge_ties"],
                ]
                for name, one in found["judges"].items()
                if one["same_pick"]
            ],
        ),
        Table(
            "choice_agreement",
            "Agreement on the choice.",
            _AGREEMENT_HEADS,
            [_agreement(found["agreement"])],
            True,
        ),
    ]


def retrieval(findings: Json) -> list[Block]:
    if (found := findings["retrieval"]) is None:
        return []
    rates: list[list[Cell]] = [
        [one["name"], one["references"], *map(wording.percentage, one["rates"].values())]
        for one in found["systems"]
    ]
    caption = (
        f"The share of yes among the answers of {wording.people(findings)} on each system's own "
        f"retrievals, over {count(found['prompts'], 'prompt')}, with 95% intervals."
    )
    agreement: list[list[Cell]] = [
        [QUESTIONS[q], *_agreement(one)] for q, one in found["agreement"].items()
    ]
    return [
        Table(
            "retrieval",
            caption,
            ["System", "Retrievals", *(f"{QUESTIONS[q]} (%)" for q in found["agreement"])],
            rates,
        ),
        Table(
            "retrieval_agreement",
            "Agreement on each question.",
            ["Question", *_AGREEMENT_HEADS],
            agreement,
            True,
        ),
    ]


def search_rates(findings: Json) -> list[Block]:
    rows: list[list[Cell]] = [
        [one["name"], one["rate"]["n"], wording.percentage(one["rate"])]
        for one in findings["search_rates"]
    ]
    caption = "The share of prompts for which each system searched, with 95% intervals."
    return (
        [Table("search_rates", caption, ["System", "Prompts", "Searched (%)"], rows)]
        if rows
        else []
    )


def searches(findings: Json) -> list[Block]:
    return [*search_rates(findings), *retrieval(findings)]
