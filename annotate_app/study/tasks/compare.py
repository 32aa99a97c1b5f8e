"""Side by side: which of two systems' images is better?"""

from collections.abc import Sequence

from annotate_app.db.models import Criterion
from annotate_app.protocol import Protocol
from annotate_app.study.plan_settings import Wave
from annotate_app.study.tasks.base import UNSURE, Material, Option, Row, Screen, Task


class Compare(Task):
    title = "Side by side"
    lacking = "images from both systems of a contrast"
    compares = blind = True
    labels = ("Left", "Right")

    def instructions(self, protocol: Protocol) -> str:
        return (
            "You will see two images made for one request. Choose the one that meets it better.\n\n"
            "Being right comes before being pretty: the references show what the subject really "
            "looks like. Which side an image is on is random. If neither is better, call it a tie."
        )

    def scales(self, protocol: Protocol) -> dict[str, Sequence[Option]]:
        """The value is the left image's share of the win."""
        sides = Option(1, "Left", "1"), Option(0.5, "Tie", "0"), Option(0, "Right", "2")
        return {"side": [*sides, UNSURE]}

    def rows(self, protocol: Protocol, criteria: Sequence[Criterion]) -> list[Row]:
        text = "Which image meets the request better?"
        return [Row(text, "side", question="better", group=self.title)]

    def screens(self, material: Material, wave: Wave) -> list[Screen]:
        images = material.images
        pairs = [pair for pair in wave.contrasts if images.keys() >= set(pair)]
        return [Screen(images[earlier][0], images[later][0]) for earlier, later in pairs]

    def arrange(self, screen: Screen, coin: bool) -> Screen:
        return Screen(screen.other_image_id, screen.image_id) if coin else screen


TASK = Compare()
