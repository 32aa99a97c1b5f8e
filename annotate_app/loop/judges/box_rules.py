"""Visual-CoG's outcome check (arXiv 2508.18032), given the boxes that a detector found."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import product

from annotate_app.formats.geneval import Test

Box = tuple[float, float, float, float]  # left, top, right, bottom
_DIRECTIONS = {"left of": (0, -1), "right of": (0, 1), "above": (1, -1), "below": (1, 1)}
_SLACK = 0.1  # GenEval's: of the two boxes' extents, before an offset counts
_SAME = 0.7  # of the smaller box inside the other, for both to be one object


def _area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def distinct(boxes: Sequence[Box]) -> list[Box]:
    """Of boxes in order of confidence, the first for each object."""
    kept: list[Box] = []
    for a in boxes:
        shared = (
            _area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))
            / min(_area(a), _area(b))
            for b in kept
        )
        if _area(a) and all(share < _SAME for share in shared):
            kept.append(a)
    return kept


def lies(box: Box, place: str, other: Box) -> bool:
    """GenEval's rule: past the slack, over half the distance between centres runs that way."""
    axis, sign = _DIRECTIONS[place]
    offset = [(box[i] + box[i + 2] - other[i] - other[i + 2]) / 2 for i in (0, 1)]
    slack = _SLACK * (box[axis + 2] - box[axis] + other[axis + 2] - other[axis])
    return sign * offset[axis] - slack > math.hypot(*offset) / 2


def count_reward(error: int, tau: float) -> float:
    """The paper prints a term that grows with the error. This one falls."""
    return math.exp(-abs(error) / tau)


def can_check(test: Test) -> bool:
    return test.kind != "position" or test.value in _DIRECTIONS


def check(
    test: Test,
    found: Mapping[str, Sequence[Box]],
    colour_of: Callable[[Box, Test], str],
    tau: float,
) -> tuple[float, str]:
    """A score from 0 to 1, and what was seen."""
    boxes = found[test.thing]
    seen, best = f"Found {len(boxes)} × {test.thing}", boxes[: test.number]
    match test.kind:
        case "fewer than":
            return float(len(boxes) < test.number), f"{seen}."
        case _ if not boxes:
            return 0, f"{seen}."
        case "exactly":
            return count_reward(len(boxes) - test.number, tau), f"{seen}."
        case "at least":
            return count_reward(len(best) - test.number, tau), f"{seen}."
        case "colour":
            colours = [colour_of(box, test) for box in best]
            return colours.count(test.value) / len(best), f"{seen}: {', '.join(colours)}."
    others = found[test.other[0]][: test.other[1]]
    right = bool(others) and all(lies(a, test.value, b) for a, b in product(best, others))
    return float(right), f"{seen}, {'' if right else 'not '}{test.value} the {test.other[0]}."
