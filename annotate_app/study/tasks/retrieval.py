"""Retrieval review: raters see an image beside one thing that its own system retrieved."""

from collections.abc import Sequence

from annotate_app.db.models import Criterion
from annotate_app.protocol import Protocol
from annotate_app.study.plan_settings import Wave
from annotate_app.study.tasks.base import Material, Row, Screen, Task

# Each question's name, then its heading and its text.
_QUESTIONS = {
    "relevant": ("What was found", "Is it relevant to the request?"),
    "right": ("What was found", "Is it factually right?"),
    "copied": ("What became of it", "Was it copied wholesale into the image?"),
    "corrupted": ("What became of it", "Did it corrupt something that the request needed?"),
}


class Retrieval(Task):
    """The task of judging what a system's search found, and how its image used that."""

    title = "Retrieval review"
    lacking = "an image whose system retrieved something"
    reveals = True
    labels = ("The image", "Found by its search")

    def instructions(self, protocol: Protocol) -> str:
        """Tell raters what they will see, and what copied and corrupted mean."""
        return (
            "Before making each image, a system searched for help. You will see the image beside "
            "one thing that the search found, and judge both the find and its use.\n\n"
            "Copied wholesale means that the image repeats the find's layout or incidental "
            "details, beyond the facts that it needed. Corrupted means that the find led the "
            "image away from the request."
        )

    def rows(self, protocol: Protocol, criteria: Sequence[Criterion]) -> list[Row]:
        """Ask the same yes-or-no questions on every screen."""
        return [
            Row(text, "yes_no", question=name, group=group)
            for name, (group, text) in _QUESTIONS.items()
        ]

    def screens(self, material: Material, wave: Wave) -> list[Screen]:
        """Return a screen for each image and each reference that its system retrieved."""
        screens = []
        for system, (image_id, _) in material.images.items():
            for reference_id in material.retrieved.get(system, ()):
                screens.append(Screen(image_id, reference_id=reference_id))
        return screens


TASK = Retrieval()
