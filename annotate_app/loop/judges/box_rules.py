"""Rules that score counts, colours and positions from the boxes that a detector found.

They are Visual-CoG's outcome check (arXiv 2508.18032).
"""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import product

from annotate_app.formats.geneval import Test

Box = tuple[float, float, float, float]  # left, top, right, bottom
_X, _Y = 0, 1
# Each relation's axis, and its direction along that axis. Y grows downwards.
_DIRECTIONS = {"left of": (_X, -1), "right of": (_X, 1), "above": (_Y, -1), "below": (_Y, 1)}
_SLACK = 0.1  # GenEval's: the share of the two boxes' extents by which an offset is reduced
_SAME_OBJECT = 0.7  # the share of the smaller box inside the other, for both to be one object


def _area(box: Box) -> float:
    left, top, right, bottom = box
    return max(right - left, 0) * max(bottom - top, 0)


def _overlap(box: Box, other: Box) -> float:
    """Return the share of the smaller box that lies inside the other. Neither may be empty."""
    lefts, tops, rights, bottoms = zip(box, other, strict=True)
    intersection = (max(lefts), max(tops), min(rights), min(bottoms))
    return _area(intersection) / min(_area(box), _area(other))


def distinct(boxes: Sequence[Box]) -> list[Box]:
    """Keep the first box of each object, from boxes in order of confidence. Drop empty ones."""
    kept: list[Box] = []
    for box in boxes:
        if _area(box) and all(_overlap(box, other) < _SAME_OBJECT for other in kept):
            kept.append(box)
    return kept


def lies(box: Box, relation: str, other: Box) -> bool:
    """Return True if a box lies "left of", "right of", "above" or "below" the other.

    This is GenEval's rule: the offset in that direction, less some slack, must be over half of
    the distance between the two centres.
    """
    axis, sign = _DIRECTIONS[relation]
    # Along an axis, a box starts at box[axis] and ends at box[axis + 2].
    centre_offset = [(box[i] + box[i + 2] - other[i] - other[i + 2]) / 2 for i in (_X, _Y)]
    slack = _SLACK * (box[axis + 2] - box[axis] + other[axis + 2] - other[axis])
    return sign * centre_offset[axis] - slack > math.hypot(*centre_offset) / 2


def count_reward(error: int, tau: float) -> float:
    """Score a count that is off by `error`: 1 if it is right, and less as the error grows.

    The term as the paper prints it grows with the error instead.
    """
    return math.exp(-abs(error) / tau)


def can_check(test: Test) -> bool:
    """Return False for a test of a position that these rules do not know, and True otherwise."""
    return test.kind != "position" or test.value in _DIRECTIONS


def check(
    test: Test,
    boxes_by_thing: Mapping[str, Sequence[Box]],
    colour_of: Callable[[Box, Test], str],
    tau: float,
) -> tuple[float, str]:
    """Score one test from 0 to 1, and return the score with a sentence on what was seen."""
    boxes = boxes_by_thing[test.thing]
    most_confident = boxes[: test.number]
    seen = f"Found {len(boxes)} × {test.thing}"
    if test.kind == "fewer than":
        passed = len(boxes) < test.number
        return float(passed), f"{seen}."
    if not boxes:
        return 0, f"{seen}."
    if test.kind == "exactly":
        return count_reward(len(boxes) - test.number, tau), f"{seen}."
    if test.kind == "at least":
        return count_reward(len(most_confident) - test.number, tau), f"{seen}."
    if test.kind == "colour":
        colours = [colour_of(box, test) for box in most_confident]
        return colours.count(test.value) / len(colours), f"{seen}: {', '.join(colours)}."

    # What remains is a test of position.
    other_thing, other_number = test.other
    others = boxes_by_thing[other_thing][:other_number]
    pairs = product(most_confident, others)
    if others and all(lies(box, test.value, other) for box, other in pairs):
        return 1.0, f"{seen}, {test.value} the {other_thing}."
    return 0.0, f"{seen}, not {test.value} the {other_thing}."
