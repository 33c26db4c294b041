"""The exposure gap against the prefix, beside what beam search adds."""

from collections.abc import Mapping
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from seqmix.probes.exposure import Exposure
from seqmix.reports.drawing import COLOURS, as_svg
from seqmix.tables import printable


def plot_exposure(runs: Mapping[str, Exposure]) -> str:
    """The text of an SVG file, with a colour for each name."""
    colours, names = dict(zip(runs, cycle(COLOURS))), list(map(printable, runs))

    def gaps(axes: Axes) -> None:
        curves = []
        for name, exposure in runs.items():
            rows = ((x.prefix, x.gap, x.low, x.high) for x in exposure.gaps)
            prefixes, middle, low, high = zip(*rows, strict=True)
            curves += axes.plot(prefixes, middle, "o-", color=colours[name], ms=4)
            axes.fill_between(prefixes, low, high, color=colours[name], alpha=0.12, lw=0)
        axes.set(title="A gold prefix over the model's own", xlabel="tokens in the prefix")
        axes.set(ylabel="gap in the continuation's precision")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend(curves, names, frameon=False)

    def beams(axes: Axes) -> None:
        added, places = [x.beam - x.greedy for x in runs.values()], range(len(runs))
        axes.bar_label(axes.barh(places, added, 0.5, color=[*colours.values()]), fmt="{:+.2f}")
        axes.set_yticks(places, names)
        metrics = ", ".join(dict.fromkeys(x.metric for x in runs.values()))
        axes.set(title="Beam search over greedy", xlabel=printable(metrics), axisbelow=True)
        axes.invert_yaxis()
        axes.margins(x=0.15)

    return as_svg([gaps, beams], 2, 3.4)
