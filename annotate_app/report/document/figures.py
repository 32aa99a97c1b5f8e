"""Figures, drawn from the findings alone, as SVG and PDF."""

import io
import threading
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from annotate_app.exports.document import Figure
from annotate_app.report.document import wording
from annotate_app.report.findings import Json

_PEOPLE = "#0b6bb0"
_JUDGES = ("#d9700a", "#8a5fb0", "#1f9577", "#b5527d", "#7a6a2f")  # distinct to colour-blind eyes
_MARKERS = "sD^vP"
_WIDTH = 9.0  # inches
_MAX_LABEL = 60
_CJK = ("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei")
_drawing = threading.Lock()  # Matplotlib's settings are global

_Series = tuple[str, Sequence[Json | None], dict[str, Any]]


@cache
def _style() -> dict[Any, Any]:
    installed = font_manager.get_font_names()
    return {
        "font.family": ["DejaVu Sans", *(name for name in _CJK if name in installed)],
        "font.size": 9.5,
        "text.parse_math": False,
        "text.usetex": False,
        "svg.hashsalt": "annotate-app",
        "pdf.fonttype": 42,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": "#8b949e",
        "axes.axisbelow": True,
        "axes.titlesize": 10,
        "grid.color": "#e8ebee",
        "legend.frameon": False,
    }


def _figure(name: str, caption: str, height: float, draw: Callable[[Canvas], None]) -> list[Figure]:
    with _drawing, matplotlib.rc_context(_style()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name that no local font can show
        canvas = Canvas(figsize=(_WIDTH, height), layout="constrained")
        draw(canvas)
        canvas.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
        canvas.set_layout_engine("none")
        canvas.savefig(pdf := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
    return [Figure(name, caption, svg.getvalue(), pdf.getvalue())]


def _short(label: str) -> str:
    label = "".join(char if char.isprintable() else " " for char in label)
    return label if len(label) <= _MAX_LABEL else f"{label[:28]}…{label[-28:]}"


def _look(findings: Json, judge: str | None) -> dict[str, Any]:
    if judge is None:
        return {"color": _PEOPLE, "marker": "o"}
    index = list(findings["judges"]).index(judge) % len(_JUDGES)
    return {"color": _JUDGES[index], "marker": _MARKERS[index]}


def _errors(estimates: Sequence[Json]) -> list[list[float]]:
    return [
        [0 if one[end] is None else max(0, sign * (one[end] - one["value"])) for one in estimates]
        for end, sign in (("low", -1), ("high", 1))
    ]


def _forest(
    name: str, caption: str, axis: str, labels: list[str], series: list[_Series], *, zero: bool
) -> list[Figure]:
    series = [one for one in series if any(one[1])]

    def draw(canvas: Canvas) -> None:
        axes = canvas.subplots()
        for index, (label, estimates, look) in enumerate(series):
            shift = (index - (len(series) - 1) / 2) * 0.7 / len(series)
            rows, known = zip(*((i + shift, e) for i, e in enumerate(estimates) if e), strict=True)
            values = [one["value"] for one in known]
            axes.errorbar(
                values, rows, xerr=_errors(known), ls="", ms=5.5, label=_short(label), **look
            )
        for row in range(0, len(labels), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f5f6f8", zorder=0, lw=0)
        if zero:
            axes.axvline(0, color="#59636f", lw=0.8, zorder=1)
        axes.set_yticks(range(len(labels)), [_short(label) for label in labels])
        axes.set(ylim=(len(labels) - 0.5, -0.5), xlabel=axis)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        axes.grid(axis="x")
        canvas.legend(loc="outside upper right", ncols=min(4, len(series)))

    height = 1.0 + len(labels) * (0.16 + 0.14 * len(series))
    return _figure(name, caption, min(height, 60), draw) if series else []


def _scaled_judges(findings: Json) -> list[str]:
    return [name for name, judge in findings["judges"].items() if judge["has_scale"]]


def gains(findings: Json) -> list[Figure]:
    grouped, people = wording.by_contrast(findings), wording.people(findings)
    series: list[_Series] = [
        (
            f"Judge {judge}",
            [next(c["judge_gain"] for c in entries if c["judge"] == judge) for entries in grouped],
            _look(findings, judge),
        )
        for judge in _scaled_judges(findings)
    ]
    seen = [entries[0]["human_gain"] for entries in grouped]
    label = people.capitalize() + (
        " (provisional)" if any(e[0]["provisional"] for e in grouped) else ""
    )
    series.append((label, seen, _look(findings, None)))
    caption = (
        f"The gain in each comparison, with {wording.confidence(findings['contrasts'])} intervals. "
        "A line that crosses zero leaves the direction open."
    )
    labels = [wording.pair(entries[0]) for entries in grouped]
    return _forest("gains", caption, "Gain (points out of 100)", labels, series, zero=True)


def systems(findings: Json) -> list[Figure]:
    found = findings["systems"]
    series: list[_Series] = [
        (f"Judge {judge}", [one["judges"].get(judge) for one in found], _look(findings, judge))
        for judge in _scaled_judges(findings)
    ]
    people = wording.people(findings).capitalize()
    series.append((people, [one["human"] for one in found], _look(findings, None)))
    axis, labels = f"{_short(findings['study']['overall'])} (0-100)", [one["name"] for one in found]
    caption = "Each system's mean score, with 95% intervals."
    return _forest("systems", caption, axis, labels, series, zero=False)


def calibration(findings: Json) -> list[Figure]:
    judges = [name for name in _scaled_judges(findings) if findings["judges"][name]["calibration"]]

    def draw(canvas: Canvas) -> None:
        axes = canvas.subplots()
        for name in judges:
            bins = findings["judges"][name]["calibration"]["bins"]
            means = [one["human"] for one in bins]
            x, y = [one["judge"] for one in bins], [one["value"] for one in means]
            label = _short(f"Judge {name}")
            axes.errorbar(
                x, y, yerr=_errors(means), ms=4.5, lw=1.2, label=label, **_look(findings, name)
            )
        axes.axline((50, 50), slope=1, color="#8b949e", ls="--", lw=0.8, label="Equal scores")
        axes.set(xlabel="Judge's score", ylabel=f"Mean score by {wording.people(findings)}")
        axes.grid()
        axes.legend(loc="upper left")

    caption = (
        "Calibration: images are grouped by the judge's score. Below the dashed line the judge is "
        "more generous than the raters; a flatter curve means that it stretches differences."
    )
    return _figure("calibration", caption, 3.8, draw) if judges else []


def _histograms(axes: Axes, found: Json, colour: str, title: str) -> None:
    edges = found["edges"]
    axes.stairs(found["before"], edges, fill=True, color="#d3d8de", label="Before training")
    axes.stairs(found["after"], edges, color=colour, lw=1.8, label="After training")
    axes.axvline(0, ymax=0.85, color="#59636f", lw=0.8)
    axes.set(title=f"{_short(title)} ({found['n']:,} prompts)", xlabel="Search gap (points)")
    axes.margins(y=0.2)  # room for the legend
    axes.legend(loc="upper center", ncols=2, columnspacing=1)


def gap_distribution(findings: Json, found: Json, name: str) -> list[Figure]:
    candidates = [
        (found.get("distribution"), _look(findings, found["judge"]), f"Judge {found['judge']}"),
        (found["human_distribution"], _look(findings, None), wording.people(findings).capitalize()),
    ]
    panels = [(shares, look, title) for shares, look, title in candidates if shares]

    def draw(canvas: Canvas) -> None:
        row = canvas.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
        used = []
        for axes, (shares, look, title) in zip(row, panels, strict=True):
            _histograms(axes, shares, look["color"], title)
            bins = zip(shares["edges"], shares["before"], shares["after"], strict=False)
            used += [edge for edge, before, after in bins if before or after]
        row[0].set(ylabel="Prompts (%)", xlim=(min(*used, 0) - 10, max(*used, 0) + 20))

    caption = (
        "The search gap of each prompt, before and after training. To the right of zero search "
        "helps, and to the left it hurts. The spread includes the noise of generating and scoring."
    )
    return _figure(f"{name}_gaps", caption, 3.0, draw) if panels else []
