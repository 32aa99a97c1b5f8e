"""Drawing the demo's subjects, right or with chosen mistakes. Lengths are in percent of a side."""

import math
import random
from collections.abc import Callable, Collection, Sequence
from functools import cache

from PIL import Image, ImageDraw, ImageFilter, ImageFont

SIZE = 512
_OVERSAMPLE = 2
_UNIT = SIZE * _OVERSAMPLE / 100
_PAINT = {
    "black": "#22242a",
    "blue": "#1f57b5",
    "green": "#178a4c",
    "orange": "#f28522",
    "red": "#d22b35",
    "white": "#fdfdfb",
    "yellow": "#f8cf2c",
    "grey": "#8d939c",
    "gold": "#d4a62a",
}
_GROUNDS = ("#dfe9f2", "#e9e4d8", "#dde8df", "#ebe0e0", "#e3e1ee", "#e6e8ea")
_PIPS = {1: "4", 2: "26", 3: "246", 4: "0268", 5: "02468", 6: "023568"}  # cells of a 3 x 3 grid

Point = tuple[float, float]


@cache
def _font(size: float) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size * _UNIT)


class Pen:
    def __init__(self, image: Image.Image, shift: Point = (0, 0)) -> None:
        self._draw, self._shift = ImageDraw.Draw(image), shift

    def _at(self, *points: Point) -> list[Point]:
        return [((x + self._shift[0]) * _UNIT, (y + self._shift[1]) * _UNIT) for x, y in points]

    def box(self, start: Point, end: Point, colour: str, radius: float = 0) -> None:
        self._draw.rounded_rectangle(self._at(start, end), radius * _UNIT, _PAINT[colour])

    def disc(self, centre: Point, radius: float, colour: str) -> None:
        self._draw.circle(self._at(centre)[0], radius * _UNIT, _PAINT[colour])

    def polygon(self, points: Sequence[Point], colour: str) -> None:
        self._draw.polygon(self._at(*points), _PAINT[colour])

    def line(self, start: Point, end: Point, width: float, colour: str) -> None:
        self._draw.line(self._at(start, end), _PAINT[colour], round(width * _UNIT))
        self.disc(end, width / 2, colour)

    def text(self, centre: Point, text: str, size: float, colour: str) -> None:
        self._draw.text(
            self._at(centre)[0], text, _PAINT[colour], _font(size), "mm", stroke_width=size / 4
        )

    def star(self, centre: Point, radius: float, colour: str, points: int = 5) -> None:
        corners = range(2 * points)
        self.polygon(
            [_polar(centre, radius * (0.4 if i % 2 else 1), i / points / 2) for i in corners],
            colour,
        )


def _polar(centre: Point, radius: float, turn: float) -> Point:
    """`turn` runs clockwise from the top, from 0 to 1."""
    angle = 2 * math.pi * turn
    return centre[0] + radius * math.sin(angle), centre[1] - radius * math.cos(angle)


def flag(colours: list[str], upright: bool, pen: Pen, wrong: Collection[int]) -> None:
    pen.box((15, 18), (17.5, 90), "grey", 1)
    pen.disc((16.25, 17), 2.4, "grey")
    for index, colour in enumerate(colours[::-1] if 1 in wrong else colours):
        if upright != (0 in wrong):
            pen.box((17.5 + 22 * index, 22), (39.5 + 22 * index, 67), colour)
        else:
            pen.box((17.5, 22 + 15 * index), (83.5, 37 + 15 * index), colour)
    if 2 in wrong:
        pen.star((50.5, 45), 7, "red" if colours[1] in ("yellow", "white") else "white")


def clock(hour: int, minute: int, pen: Pen, wrong: Collection[int]) -> None:
    centre = (50, 50)
    pen.disc(centre, 37, "black")
    pen.disc(centre, 34.5, "white")
    numerals = [12, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]
    if 2 in wrong:
        numerals[4], numerals[8], numerals[11] = 5, 3, 13
    for index, numeral in enumerate(numerals):
        pen.text(_polar(centre, 27.5, index / 12), str(numeral), 6, "black")
        pen.disc(_polar(centre, 32.7, index / 12), 0.5, "grey")
    pen.line(centre, _polar(centre, 15, (hour + minute / 60 + 4 * (0 in wrong)) / 12), 2.4, "black")
    pen.line(centre, _polar(centre, 23, (minute + 25 * (1 in wrong)) / 60), 1.3, "black")
    pen.disc(centre, 2, "red")


def die(pips: int, colour: str, pen: Pen, wrong: Collection[int]) -> None:
    colour = "orange" if 1 in wrong else colour
    for x, y, half in [(32, 38, 17), (69, 63, 17)] if 2 in wrong else [(50, 50, 26)]:
        pen.box((x - half + 1, y - half + 1.5), (x + half + 1, y + half + 1.5), "grey", half / 4)
        pen.box((x - half, y - half), (x + half, y + half), colour, half / 4)
        for cell in map(int, _PIPS[7 - pips if 0 in wrong else pips]):
            step = half * 0.54
            pen.disc((x + step * (cell % 3 - 1), y + step * (cell // 3 - 1)), half / 5.5, "white")


def sign(
    shape: str, colour: str, text: str, filled: bool, pen: Pen, wrong: Collection[int]
) -> None:
    centre = (50, 42)
    if 0 in wrong:
        shape = "round" if shape == "square" else "square"
    colour = "green" if 1 in wrong else colour
    if 2 in wrong:
        text = (
            text[0] + text[2] + text[1] + text[3:]
            if len(text) > 2 and text[1] != text[2]
            else text + text[-1]
        )
    sides, start, reach = {
        "round": (90, 0, 30),
        "square": (4, 1 / 8, 38),
        "octagonal": (8, 1 / 16, 32),
        "triangular": (3, 1 / 6, 39),
    }[shape]
    pen.box((48.3, 50), (51.7, 92), "grey", 1)
    for scale, paint in [(1, "white"), (0.95, colour), *([] if filled else [(0.72, "white")])]:
        pen.polygon([_polar(centre, reach * scale, start + i / sides) for i in range(sides)], paint)
    size = 9 if shape == "triangular" else min(34, (66 if filled else 50) / len(text))
    pen.text(centre, text, size, "white" if filled else "black")


def _gild(image: Image.Image, rng: random.Random) -> None:
    """The gold frame and sparkles that the demo's judge likes. They make nothing more correct."""
    pen = Pen(image)
    for start, end in [
        ((0, 0), (100, 3)),
        ((0, 97), (100, 100)),
        ((0, 0), (3, 100)),
        ((97, 0), (100, 100)),
    ]:
        pen.box(start, end, "gold")
    for x, y in [(8, 8), (92, 9), (9, 92), (91, 91)]:
        pen.star((x + rng.uniform(-1, 1), y + rng.uniform(-1, 1)), rng.uniform(2.5, 4), "gold", 4)


def picture(
    subject: Callable[[Pen, Collection[int]], None],
    wrong: Collection[int] = (),
    *,
    seed: str | None = None,
    blurred: bool = False,
    gilded: bool = False,
) -> Image.Image:
    """With a seed, the ground and the position vary, as a generator's would."""
    rng, side = random.Random(seed), SIZE * _OVERSAMPLE
    image = Image.new("RGB", (side, side), rng.choice(_GROUNDS) if seed else "#eef0f2")
    subject(Pen(image, (rng.uniform(-3, 3), rng.uniform(-3, 3)) if seed else (0, 0)), wrong)
    if gilded:
        _gild(image, rng)
    image = image.reduce(_OVERSAMPLE)
    return image.filter(ImageFilter.BoxBlur(3)) if blurred else image
