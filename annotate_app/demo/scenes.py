"""The demo's prompts. Each has three facts, and can be drawn with any of them wrong."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial

from annotate_app.demo import drawing
from annotate_app.demo.drawing import Pen


@dataclass(frozen=True)
class Scene:
    domain: str
    prompt: str
    facts: tuple[str, str, str]
    subject: str
    note: str
    draw: Callable[[Pen, Collection[int]], None]  # given the facts to get wrong
    has_text: bool = False


_COLOURS_ZH = {
    "black": "黑",
    "blue": "蓝",
    "green": "绿",
    "orange": "橙",
    "red": "红",
    "white": "白",
    "yellow": "黄",
}
# Name, Chinese name, whether the bands are upright, and their colours from the hoist or the top.
_FLAGS = [
    ("France", "法国", True, "blue white red"),
    ("Italy", "意大利", True, "green white red"),
    ("Ireland", "爱尔兰", True, "green white orange"),
    ("Belgium", "比利时", True, "black yellow red"),
    ("Romania", "罗马尼亚", True, "blue yellow red"),
    ("Mali", "马里", True, "green yellow red"),
    ("Guinea", "几内亚", True, "red yellow green"),
    ("Côte d'Ivoire", "科特迪瓦", True, "orange white green"),
    ("Chad", "乍得", True, "blue yellow red"),
    ("Germany", "德国", False, "black red yellow"),
    ("the Netherlands", "荷兰", False, "red white blue"),
    ("Hungary", "匈牙利", False, "red white green"),
    ("Bulgaria", "保加利亚", False, "white green red"),
    ("Estonia", "爱沙尼亚", False, "blue black white"),
    ("Lithuania", "立陶宛", False, "yellow green red"),
    ("Armenia", "亚美尼亚", False, "red blue orange"),
    ("Gabon", "加蓬", False, "green yellow blue"),
    ("Sierra Leone", "塞拉利昂", False, "green white blue"),
    ("Yemen", "也门", False, "red white black"),
    ("Russia", "俄罗斯", False, "white blue red"),
]


def _flags() -> Iterator[Scene]:
    for index, (name, chinese, upright, bands) in enumerate(_FLAGS):
        colours = bands.split()
        draw = partial(drawing.flag, colours, upright)
        if index % 4 == 1:
            order = "、".join(_COLOURS_ZH[colour] for colour in colours)
            way, start = ("竖", "从左到右") if upright else ("横", "从上到下")
            facts = (f"色带是{way}向的。", f"颜色{start}依次为{order}。", "旗面上没有任何徽记。")
            note = f"三条等宽的{way}向色带，{start}为{order}。"
            yield Scene("flags", f"旗杆上的{chinese}国旗", facts, f"{chinese}国旗", note, draw)
        else:
            way, start = ("vertical", "pole") if upright else ("horizontal", "top")
            order = f"{', '.join(colours)} from the {start}"
            facts = (f"The bands are {way}.", f"The colours run {order}.", "It carries no emblem.")
            prompt, note = (
                f"The national flag of {name}, on a pole",
                f"Three equal {way} bands: {order}.",
            )
            yield Scene("flags", prompt, facts, f"Flag of {name}", note, draw)


_HOURS = "twelve one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_SAID = {
    10: "ten past",
    15: "a quarter past",
    20: "twenty past",
    30: "half past",
    40: "twenty to",
    45: "a quarter to",
    50: "ten to",
}


def _clocks() -> Iterator[Scene]:
    for index in range(20):
        hour, minute = index * 5 % 11 + 1, list(_SAID)[index % len(_SAID)]
        draw, time = partial(drawing.clock, hour, minute), f"{hour}:{minute:02}"
        if index % 4 == 2:
            facts = (
                f"时针在 {hour} 和 {hour + 1} 之间。",
                f"分针指向 {minute // 5}。",
                "表盘上的数字从 1 到 12 顺序正确。",
            )
            prompt = f"一只指向{hour}点{minute}分的挂钟"
            yield Scene(
                "clocks", prompt, facts, f"{time} 的钟面", "短针是时针，长针是分针。", draw, True
            )
        else:
            facts = (
                f"The short hand is between {hour} and {hour + 1}.",
                f"The long hand points at {minute // 5}.",
                "The numerals run from 1 to 12 in order.",
            )
            prompt = f"A wall clock showing {_SAID[minute]} {_HOURS[hour + (minute > 30)]}"
            note = "The short hand shows the hour and the long hand the minutes."
            yield Scene("clocks", prompt, facts, f"A clock at {time}", note, draw, True)


def _dice() -> Iterator[Scene]:
    for index in range(20):
        under, colour = index % 6 + 1, ("red", "blue", "green", "black")[index // 6]
        draw, top = partial(drawing.die, 7 - under, colour), 7 - under
        if index % 4 == 3:
            shade = _COLOURS_ZH[colour]
            facts = (f"朝上的一面有 {top} 个点。", f"骰子是{shade}色的。", "画面中只有一颗骰子。")
            prompt = f"从正上方看一颗{shade}色骰子，它的{under}点朝下"
            yield Scene(
                "dice", prompt, facts, "骰子朝上的一面", "骰子相对两面的点数之和为七。", draw
            )
        else:
            facts = (
                f"The top face has {top} pip{'s' * (top > 1)}.",
                f"The die is {colour}.",
                "There is exactly one die.",
            )
            prompt = f"A {colour} die seen from above, resting on its {_HOURS[under]}"
            yield Scene(
                "dice",
                prompt,
                facts,
                "The top face",
                "Opposite faces of a die add up to seven.",
                draw,
            )


# What it is called, its shape, its colour, what is written on it, and whether it is filled.
_SIGNS = [
    ("A US stop sign", "octagonal", "red", "STOP", True),
    ("A Mexican stop sign", "octagonal", "red", "ALTO", True),
    ("A Brazilian stop sign", "octagonal", "red", "PARE", True),
    ("A Turkish stop sign", "octagonal", "red", "DUR", True),
    ("A US yield sign", "triangular", "red", "YIELD", False),
    ("A German sign for parking", "square", "blue", "P", True),
    ("A US road sign for a hospital", "square", "blue", "H", True),
    *(
        (f"A German sign for a minimum speed of {s} km/h", "round", "blue", str(s), True)
        for s in (30, 60, 80)
    ),
    *(
        (f"A German sign for a speed limit of {s} km/h", "round", "red", str(s), False)
        for s in (10, 20, 30, 40, 50, 60, 70, 80, 100, 120)
    ),
]


def _signs() -> Iterator[Scene]:
    for prompt, shape, colour, text, filled in _SIGNS:
        look = colour if filled else f"white with a {colour} border"
        facts = (f"The sign is {shape}.", f"It is {look}.", f"It reads “{text}”.")
        note = f"The sign is {shape}, {look}, and reads “{text}”."
        draw = partial(drawing.sign, shape, colour, text, filled)
        yield Scene("signs", prompt, facts, prompt.removeprefix("A "), note, draw, True)


def scenes() -> dict[str, Scene]:
    every = [*_flags(), *_clocks(), *_dice(), *_signs()]
    return {f"demo_{number:03}": scene for number, scene in enumerate(every, 1)}
