"""The page's figures, as SVG. The page names the arms, by these colours."""

import math
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from seqmix.grouping import grouped
from seqmix.reports.arms import Arm
from seqmix.reports.curves import Line, lines
from seqmix.reports.drawing import COLOURS, Panel, as_svg
from seqmix.reports.table import Table
from seqmix.tables import printable

_BASELINE = "#7b8490"
_HEALTH = (
    "cross_entropy",
    "reward",
    "entropy",
    "advantage_spread",
    "explained_variance",
    "length_ratio",
    "cut_off_share",
    "gradient_norm",
    "learning_rate",
)


def colours(table: Table) -> dict[Arm, str]:
    others = dict(zip((x for x in table.arms if x is not table.baseline), cycle(COLOURS)))
    return {arm: others.get(arm, _BASELINE if others else COLOURS[0]) for arm in table.arms}


def learning_curves(table: Table) -> str:
    """The whole run, and where there are several stages, a closer look at those after the first."""
    drawn = _lines(table, "valid", "score")
    later = {arm: [line for line in its if line.stage] for arm, its in drawn.items()}

    def panel(title: str, shown: dict[Arm, list[Line]], x: str) -> Panel:
        label = "updates" if x == "updates" else "seconds of training"
        return _panel(table, shown, x, title=title, xlabel=label, ylabel=f"valid {table.metric}")

    views = {"The whole run": drawn} | (
        {"After the first stage": later} if any(later.values()) else {}
    )
    panels = [panel(*view, x) for view in views.items() for x in ("updates", "seconds")]
    return as_svg(panels, 2, 3.0)


def health_curves(table: Table) -> str:
    drawn = {figure.replace("_", " "): _lines(table, "train", figure) for figure in _HEALTH}
    shown = {title: its for title, its in drawn.items() if any(its.values())}
    return as_svg([_panel(table, its, "updates", title=x) for x, its in shown.items()], 3, 2.1)


def rate_curves(table: Table) -> str | None:
    def panel(key: str) -> Panel:
        def draw(axes: Axes) -> None:
            arms = {arm: x for arm, x in colours(table).items() if key in arm.rates()}
            rates = sorted({x.values[key] for arm in arms for x in arm.rates()[key]})
            axes.set(xscale="log" if rates[0] > 0 else "linear")
            for place, (arm, colour) in enumerate(arms.items()):
                _draw_rates(axes, arm, key, colour, floor=0.04 + 0.05 * place)
            ticks = rates[:: math.ceil(len(rates) / 8)]
            axes.set_xticks(ticks, [f"{x:.3g}" for x in ticks], rotation=35, ha="right")
            axes.xaxis.set_minor_locator(NullLocator())
            axes.set(xlabel=printable(key), ylabel=f"valid {table.metric}")
            axes.margins(0.08, 0.2)

        return draw

    keys = dict.fromkeys(key for arm in table.arms for key in arm.rates())
    return as_svg([panel(key) for key in keys], min(len(keys), 2), 3.2) if keys else None


def _draw_rates(axes: Axes, arm: Arm, key: str, colour: str, floor: float) -> None:
    line = arm.rates()[key]
    means = [setting.mean("valid") if setting.finished else math.nan for setting in line]
    axes.plot([setting.values[key] for setting in line], means, "o-", color=colour, ms=4, lw=1.8)
    for setting, mean in zip(line, means, strict=True):
        rate, scores = setting.values[key], [x.score("valid") for x in setting.finished.values()]
        axes.plot([rate] * len(scores), scores, ".", color=colour, alpha=0.35, mew=0, ms=8)
        if setting.diverged:
            axes.plot(rate, floor, "x", color=colour, mew=2, transform=axes.get_xaxis_transform())
        if setting is arm.chosen and setting.finished:
            axes.plot(rate, mean, "o", color=colour, ms=12, mfc="none", mew=1.5)
            if key in arm.edges():
                place: dict[str, Any] = {"xytext": (0, 10), "textcoords": "offset points"}
                axes.annotate("at the edge", (rate, mean), ha="center", color=colour, **place)


def _lines(table: Table, kind: str, figure: str) -> dict[Arm, list[Line]]:
    return {
        arm: [line for member in arm.chosen.members for line in lines(member, kind, figure)]
        for arm in table.arms
    }


def _panel(table: Table, drawn: dict[Arm, list[Line]], x: str, **labels: str) -> Panel:
    """A faint line for each seed, and their mean over the updates that all have made."""

    def draw(axes: Axes) -> None:
        for arm, colour in colours(table).items():
            for seeds in grouped(drawn[arm], lambda line: line.stage).values():
                points = [np.c_[getattr(line, x), line.values] for line in seeds]
                for its in points:
                    axes.plot(*its.T, color=colour, lw=0.7, alpha=0.3)
                mean = np.mean([its[: min(map(len, points))] for its in points], 0)
                axes.plot(*mean.T, color=colour, lw=1.7, marker="." * (len(mean) == 1))
        axes.set(**{name: printable(text) for name, text in labels.items()})

    return draw
