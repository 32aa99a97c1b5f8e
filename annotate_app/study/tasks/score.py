"""Scoring: each planned system's image, on every row of the protocol."""

from collections import defaultdict
from collections.abc import Sequence

from annotate_app.db.models import Criterion
from annotate_app.protocol import Protocol
from annotate_app.records import NOT_APPLICABLE
from annotate_app.study.plan_settings import Wave
from annotate_app.study.tasks.base import UNSURE, Material, Option, Row, Screen, Task

_HALF_KEYS = "qwerty"
_POSITION_KEYS = "1234567890x"


def _keys(points: list[float]) -> list[str]:
    """Whole scores are their digit, and half points the letter below; else keys go by position."""
    usual = {float(digit): str(digit) for digit in range(10)} | {10.0: "x"}
    usual |= {index + 0.5: key for index, key in enumerate(_HALF_KEYS)}
    if all(point in usual for point in points):
        return [usual[point] for point in points]
    return list(_POSITION_KEYS[: len(points)])


class Score(Task):
    title = "Scoring"
    lacking = "images from both systems of a contrast"
    compares = blind = True

    def instructions(self, protocol: Protocol) -> str:
        return protocol.instructions.strip()

    def scales(self, protocol: Protocol) -> dict[str, Sequence[Option]]:
        points = protocol.scale.points
        scores = [
            Option(point, f"{point:g}", key, protocol.anchors.get(point, ""))
            for point, key in zip(points, _keys(points), strict=False)
        ]
        scales: dict[str, Sequence[Option]] = {"score": [*scores, UNSURE]}
        if any(part.may_not_apply for part in protocol.components.values()):
            absent = Option(NOT_APPLICABLE, "n/a", "n", "Not applicable")
            scales["score_or_na"] = [*scores, absent, UNSURE]
        return scales

    def criteria(
        self, protocol: Protocol, criteria: Sequence[Criterion], reference_kinds: set[str]
    ) -> list[Criterion]:
        """The current rows that can apply, in the protocol's order."""
        order, shown = list(protocol.components), []
        for row in criteria:
            name = protocol.component_of(row.kind, row.key)
            if row.status == "current" and name:
                needs = protocol.components[name].needs
                if needs is None or needs in reference_kinds:
                    shown.append((order.index(name), row.position, row))
        return [row for *_, row in sorted(shown, key=lambda entry: entry[:2])]

    def rows(self, protocol: Protocol, criteria: Sequence[Criterion]) -> list[Row]:
        rows = []
        for row in criteria:
            name = protocol.component_of(row.kind, row.key)
            optional = name and protocol.components[name].may_not_apply
            group = protocol.label_of(name) if name and row.kind != "generic" else ""
            scale = "score_or_na" if optional else "score"
            rows.append(Row(row.text, scale, row.id, group=group, label=row.label))
        return rows

    def screens(self, material: Material, wave: Wave) -> list[Screen]:
        groups = [set(group) for group in (*wave.contrasts, *wave.boundaries)]
        has = material.images.keys()
        if not (any(has >= group for group in groups) or has - set().union(*groups)):
            return []
        identical = defaultdict(list)
        for image_id, pixels in material.images.values():
            identical[pixels].append(image_id)
        return [Screen(first, same_ids=others) for first, *others in identical.values()]


TASK = Score()
