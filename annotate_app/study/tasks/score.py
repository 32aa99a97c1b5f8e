"""Scoring: raters score each planned system's image on every row of the protocol."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from annotate_app.db.models import Criterion
from annotate_app.protocol import Protocol
from annotate_app.records import NOT_APPLICABLE
from annotate_app.study.plan_settings import Wave
from annotate_app.study.tasks.base import UNSURE, Material, Option, Row, Screen, Task

_HALF_KEYS = "qwerty"  # for 0.5, 1.5 and so on
_POSITION_KEYS = "1234567890x"


def _keys(points: list[float]) -> list[str]:
    """Return the key on the keyboard for each point of a scale.

    A whole score has its digit (x for 10), and a half point has a letter from the row below the
    digits. If any point has no such key, all the keys go by position instead.
    """
    usual = {float(digit): str(digit) for digit in range(10)} | {10.0: "x"}
    usual |= {index + 0.5: key for index, key in enumerate(_HALF_KEYS)}
    if all(point in usual for point in points):
        return [usual[point] for point in points]
    return list(_POSITION_KEYS[: len(points)])


class Score(Task):
    """The task of scoring one image at a time, from which the audit's verdicts come."""

    title = "Scoring"
    lacking = "images from both systems of a contrast"
    compares = True
    blind = True

    def instructions(self, protocol: Protocol) -> str:
        """Return the protocol's own instructions."""
        return protocol.instructions.strip()

    def scales(self, protocol: Protocol) -> dict[str, Sequence[Option]]:
        """Offer the protocol's scale, and the same with n/a if any component may not apply."""
        points = protocol.scale.points
        scores = [
            Option(point, f"{point:g}", key, protocol.anchors.get(point, ""))
            for point, key in zip(points, _keys(points), strict=False)
        ]
        scales: dict[str, Sequence[Option]] = {"score": [*scores, UNSURE]}
        if any(part.may_not_apply for part in protocol.components.values()):
            not_applicable = Option(NOT_APPLICABLE, "n/a", "n", "Not applicable")
            scales["score_or_na"] = [*scores, not_applicable, UNSURE]
        return scales

    def criteria(
        self, protocol: Protocol, criteria: Sequence[Criterion], reference_kinds: set[str]
    ) -> list[Criterion]:
        """Choose the current criteria that can apply, in the protocol's order.

        A component that needs a kind of reference is left out if the block shows none of that kind.
        """
        by_component: dict[str, list[Criterion]] = {name: [] for name in protocol.components}
        for criterion in criteria:
            name = protocol.component_of(criterion.kind, criterion.key)
            if criterion.status == "current" and name:
                needs = protocol.components[name].needs
                if needs is None or needs in reference_kinds:
                    by_component[name].append(criterion)
        chosen = []
        for component_criteria in by_component.values():
            chosen += sorted(component_criteria, key=lambda criterion: criterion.position)
        return chosen

    def rows(self, protocol: Protocol, criteria: Sequence[Criterion]) -> list[Row]:
        """Return a row for each criterion, with the prompt's own under their component's label."""
        rows = []
        for criterion in criteria:
            name = protocol.component_of(criterion.kind, criterion.key)
            may_not_apply = protocol.components[name].may_not_apply if name else False
            scale = "score_or_na" if may_not_apply else "score"
            group = protocol.label_of(name) if name and criterion.kind != "generic" else ""
            rows.append(
                Row(criterion.text, scale, criterion.id, group=group, label=criterion.label)
            )
        return rows

    def screens(self, material: Material, wave: Wave) -> list[Screen]:
        """Return a screen for each distinct image. Identical images share one.

        The prompt is drawn only if it has images from all the systems of some contrast or boundary,
        or from a system that is in none of them.
        """
        comparisons = [set(pair) for pair in wave.contrasts]
        comparisons += [set(boundary) for boundary in wave.boundaries]
        compared_systems = set(chain.from_iterable(comparisons))
        systems_with_image = set(material.images)
        serves_a_comparison = any(systems <= systems_with_image for systems in comparisons)
        has_uncompared_system = bool(systems_with_image - compared_systems)
        if not serves_a_comparison and not has_uncompared_system:
            return []
        ids_by_pixels = defaultdict(list)
        for image_id, pixels in material.images.values():
            ids_by_pixels[pixels].append(image_id)
        return [Screen(first, same_ids=others) for first, *others in ids_by_pixels.values()]


TASK = Score()
