"""The demo's prompts. Each has three facts, and can be drawn with any of them wrong."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from annotate_app.demo import drawing
from annotate_app.demo.drawing import Pen
from annotate_app.errors import count


@dataclass(frozen=True)
class Scene:
    """A prompt, the facts on its checklist, its reference note and the way to draw it."""

    domain: str
    prompt: str
    facts: tuple[str, str, str]
    subject: str  # the title of the reference picture
    note: str  # the reference passage
    draw: Callable[[Pen, Collection[int]], None]  # given the facts to get wrong
    has_text: bool = False


class _Flag(NamedTuple):
    """A national flag of three equal bands."""

    country: str
    country_zh: str
    upright: bool  # whether the bands are vertical
    bands: str  # their colours, from the pole or the top


class _Sign(NamedTuple):
    """A road sign, and the prompt that asks for it."""

    prompt: str
    shape: str
    colour: str
    text: str
    filled: bool  # with its colour; otherwise it is white with a coloured border


_COLOURS_ZH = {
    "black": "黑",
    "blue": "蓝",
    "green": "绿",
    "orange": "橙",
    "red": "红",
    "white": "白",
    "yellow": "黄",
}
_FLAGS = [
    _Flag("France", "法国", True, "blue white red"),
    _Flag("Italy", "意大利", True, "green white red"),
    _Flag("Ireland", "爱尔兰", True, "green white orange"),
    _Flag("Belgium", "比利时", True, "black yellow red"),
    _Flag("Romania", "罗马尼亚", True, "blue yellow red"),
    _Flag("Mali", "马里", True, "green yellow red"),
    _Flag("Guinea", "几内亚", True, "red yellow green"),
    _Flag("Côte d'Ivoire", "科特迪瓦", True, "orange white green"),
    _Flag("Chad", "乍得", True, "blue yellow red"),
    _Flag("Germany", "德国", False, "black red yellow"),
    _Flag("the Netherlands", "荷兰", False, "red white blue"),
    _Flag("Hungary", "匈牙利", False, "red white green"),
    _Flag("Bulgaria", "保加利亚", False, "white green red"),
    _Flag("Estonia", "爱沙尼亚", False, "blue black white"),
    _Flag("Lithuania", "立陶宛", False, "yellow green red"),
    _Flag("Armenia", "亚美尼亚", False, "red blue orange"),
    _Flag("Gabon", "加蓬", False, "green yellow blue"),
    _Flag("Sierra Leone", "塞拉利昂", False, "green white blue"),
    _Flag("Yemen", "也门", False, "red white black"),
    _Flag("Russia", "俄罗斯", False, "white blue red"),
]


def _flags() -> Iterator[Scene]:
    """Yield a scene for each flag. Every fourth is in Chinese."""
    for index, (name, chinese, upright, bands) in enumerate(_FLAGS):
        colours = bands.split()
        draw = partial(drawing.flag, colours, upright)
        if index % 4 == 1:
            order = "、".join(_COLOURS_ZH[colour] for colour in colours)
            direction = "竖" if upright else "横"
            start = "从左到右" if upright else "从上到下"
            facts = (
                f"色带是{direction}向的。",
                f"颜色{start}依次为{order}。",
                "旗面上没有任何徽记。",
            )
            note = f"三条等宽的{direction}向色带，{start}为{order}。"
            yield Scene("flags", f"旗杆上的{chinese}国旗", facts, f"{chinese}国旗", note, draw)
        else:
            direction = "vertical" if upright else "horizontal"
            start = "pole" if upright else "top"
            order = f"{', '.join(colours)} from the {start}"
            facts = (
                f"The bands are {direction}.",
                f"The colours run {order}.",
                "It carries no emblem.",
            )
            prompt = f"The national flag of {name}, on a pole"
            note = f"Three equal {direction} bands: {order}."
            yield Scene("flags", prompt, facts, f"Flag of {name}", note, draw)


# Indexed by the number, from 1 to 12.
_NUMBER_WORDS = "twelve one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_MINUTES_IN_WORDS = {
    10: "ten past",
    15: "a quarter past",
    20: "twenty past",
    30: "half past",
    40: "twenty to",
    45: "a quarter to",
    50: "ten to",
}


def _clocks() -> Iterator[Scene]:
    """Yield twenty clocks at different times. Every fourth is in Chinese."""
    minutes = list(_MINUTES_IN_WORDS)
    for index in range(20):
        hour = index * 5 % 11 + 1
        minute = minutes[index % len(minutes)]
        draw = partial(drawing.clock, hour, minute)
        time = f"{hour}:{minute:02}"
        if index % 4 == 2:
            facts = (
                f"时针在 {hour} 和 {hour + 1} 之间。",
                f"分针指向 {minute // 5}。",
                "表盘上的数字从 1 到 12 顺序正确。",
            )
            prompt = f"一只指向{hour}点{minute}分的挂钟"
            yield Scene(
                "clocks",
                prompt,
                facts,
                f"{time} 的钟面",
                "短针是时针，长针是分针。",
                draw,
                has_text=True,
            )
        else:
            facts = (
                f"The short hand is between {hour} and {hour + 1}.",
                f"The long hand points at {minute // 5}.",
                "The numerals run from 1 to 12 in order.",
            )
            spoken_hour = hour + 1 if minute > 30 else hour  # 3:40 is "twenty to four"
            prompt = (
                f"A wall clock showing {_MINUTES_IN_WORDS[minute]} {_NUMBER_WORDS[spoken_hour]}"
            )
            note = "The short hand shows the hour and the long hand the minutes."
            yield Scene("clocks", prompt, facts, f"A clock at {time}", note, draw, has_text=True)


def _dice() -> Iterator[Scene]:
    """Yield twenty dice, whose prompts name the hidden face. Every fourth is in Chinese."""
    for index in range(20):
        under = index % 6 + 1
        top = 7 - under
        colour = ("red", "blue", "green", "black")[index // 6]
        draw = partial(drawing.die, top, colour)
        if index % 4 == 3:
            shade = _COLOURS_ZH[colour]
            facts = (f"朝上的一面有 {top} 个点。", f"骰子是{shade}色的。", "画面中只有一颗骰子。")
            prompt = f"从正上方看一颗{shade}色骰子，它的{under}点朝下"
            yield Scene(
                "dice", prompt, facts, "骰子朝上的一面", "骰子相对两面的点数之和为七。", draw
            )
        else:
            facts = (
                f"The top face has {count(top, 'pip')}.",
                f"The die is {colour}.",
                "There is exactly one die.",
            )
            prompt = f"A {colour} die seen from above, resting on its {_NUMBER_WORDS[under]}"
            yield Scene(
                "dice",
                prompt,
                facts,
                "The top face",
                "Opposite faces of a die add up to seven.",
                draw,
            )


_SIGNS = [
    _Sign("A US stop sign", "octagonal", "red", "STOP", True),
    _Sign("A Mexican stop sign", "octagonal", "red", "ALTO", True),
    _Sign("A Brazilian stop sign", "octagonal", "red", "PARE", True),
    _Sign("A Turkish stop sign", "octagonal", "red", "DUR", True),
    _Sign("A US yield sign", "triangular", "red", "YIELD", False),
    _Sign("A German sign for parking", "square", "blue", "P", True),
    _Sign("A US road sign for a hospital", "square", "blue", "H", True),
]
_SIGNS += [
    _Sign(f"A German sign for a minimum speed of {speed} km/h", "round", "blue", str(speed), True)
    for speed in (30, 60, 80)
]
_SIGNS += [
    _Sign(f"A German sign for a speed limit of {speed} km/h", "round", "red", str(speed), False)
    for speed in (10, 20, 30, 40, 50, 60, 70, 80, 100, 120)
]


def _signs() -> Iterator[Scene]:
    """Yield a scene for each road sign."""
    for prompt, shape, colour, text, filled in _SIGNS:
        look = colour if filled else f"white with a {colour} border"
        facts = (f"The sign is {shape}.", f"It is {look}.", f"It reads “{text}”.")
        note = f"The sign is {shape}, {look}, and reads “{text}”."
        draw = partial(drawing.sign, shape, colour, text, filled)
        yield Scene("signs", prompt, facts, prompt.removeprefix("A "), note, draw, has_text=True)


def scenes() -> dict[str, Scene]:
    """Return every scene by the id of its prompt: `demo_001`, `demo_002` and so on."""
    all_scenes = [*_flags(), *_clocks(), *_dice(), *_signs()]
    return {f"demo_{number:03}": scene for number, scene in enumerate(all_scenes, 1)}


def prompt_number(prompt: str) -> int:
    """Return the number in a prompt's id, such as 7 for `demo_007`."""
    return int(prompt[-3:])
