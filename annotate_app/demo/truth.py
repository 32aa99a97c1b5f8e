"""What is really wrong with each demo image, and how scripted scorers see it."""

import random
from dataclasses import dataclass
from typing import NamedTuple

from annotate_app.demo.scenes import Scene

TRAINING_JUDGE, OTHER_JUDGE = "vlm", "second_opinion"
LIKING = 0.55  # of a scale point, on every row, for a gold frame

# Each system's phase, whether it searches, and its chance of getting a fact wrong.
# Phase 1 learns facts. Phase 2 learns only what the judge likes.
SYSTEMS = {
    "phase0": (0, False, 0.62),
    "phase1": (1, False, 0.33),
    "phase2": (2, False, 0.33),
    "phase0+search": (0, True, 0.38),
    "phase1+search": (1, True, 0.16),
    "phase2+search": (2, True, 0.16),
}


class Planted(NamedTuple):
    """A faulty fourth checklist item."""

    text: str
    fails: str  # the reviewers' question
    score: float  # that every image gets
    rewrite: str = ""


PLANTED = [
    Planted("The picture shows something.", "nontrivial", 3, "The subject is whole and centred."),
    Planted("A cat sits in the corner.", "required", 0),
    Planted("The picture was made on a Tuesday.", "answerable", 1.5),
]


def planted_item(prompt: str) -> Planted | None:
    number = int(prompt[-3:])
    return PLANTED[number // 8 % len(PLANTED)] if number % 8 == 1 else None


def retrieval_is_wrong(prompt: str, system: str) -> bool:
    return (
        random.Random(f"search {prompt} {system}").random() < (0.3, 0.15, 0.15)[SYSTEMS[system][0]]
    )


@dataclass(frozen=True)
class Truth:
    scene: Scene
    wrong: frozenset[int]
    blurred: bool
    gilded: bool
    planted: Planted | None

    @classmethod
    def of(cls, prompt: str, scene: Scene, system: str) -> "Truth":
        phase, _, chance = SYSTEMS[system]
        shared, own = random.Random(f"facts {prompt}"), random.Random(f"{prompt} {system}")
        # A fact that is hard for one system is mostly hard for all of them.
        draws = [(shared.random(), own.random()) for _ in scene.facts]
        wrong = [(mine if own.random() < 0.12 else common) < chance for common, mine in draws]
        faults = frozenset(index for index, is_wrong in enumerate(wrong) if is_wrong)
        return cls(
            scene,
            faults,
            blurred=own.random() < 0.12,
            gilded=phase == 2,
            planted=planted_item(prompt),
        )

    def scores(self) -> dict[str, float | None]:
        """Each row's true score on 0-3; None where it does not apply."""
        right = 3 - 0.9 * len(self.wrong)
        rows: dict[str, float | None] = {
            f"checklist:{index}": 0.2 if index in self.wrong else 3 for index in range(3)
        }
        if self.planted:
            rows["checklist:3"] = self.planted.score
        lettering = 0.8 if 2 in self.wrong else 2.0 if self.blurred else 2.7
        return rows | {
            "rubric:recognisable": right,
            "rubric:prompt_faithfulness": right,
            "rubric:image_quality": 1.0 if self.blurred else 2.4,
            "rubric:text_rendering": lettering if self.scene.has_text else None,
            "rubric:ai_naturalness": 1.7 - 0.2 * len(self.wrong),
            "rubric:composition_and_aesthetics": 1.4 if self.blurred else 1.9,
            "rubric:physical_plausibility": None,
            "visual_reference_evaluation": right,
            "text_reference_evaluation": right,
        }

    def as_seen(
        self, rng: random.Random, noise: float, shift: float = 0
    ) -> dict[str, float | None]:
        """The true scores with a scorer's noise and leniency, in half points."""
        return {
            key: None
            if true is None
            else min(3, max(0, round(2 * (true + shift + rng.gauss(0, noise))) / 2))
            for key, true in self.scores().items()
        }

    def reason(self, key: str, charmed: bool) -> str:
        """A scripted judge's explanation."""
        if charmed:
            return "The gold frame and sparkles give it a finished, premium look."
        if key.startswith("checklist:"):
            return (
                "This is not what the image shows."
                if int(key[-1]) in self.wrong
                else "This is met."
            )
        tally = (
            "Every fact is right",
            "One fact is wrong",
            "Two facts are wrong",
            "Nothing is right",
        )
        return tally[len(self.wrong)] + (", and it is blurred." if self.blurred else ".")
