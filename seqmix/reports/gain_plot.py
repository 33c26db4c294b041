"""Each arm's gain over the baseline, as a figure that stands alone."""

from matplotlib.axes import Axes

from seqmix.reports.drawing import Panel, as_svg
from seqmix.reports.plots import colours
from seqmix.reports.table import Table
from seqmix.scoring.seeds import LEVEL
from seqmix.tables import printable


def plot_gains(tables: list[Table]) -> str:
    """A panel for each table and decoder in which an arm was tested."""
    views = [view for table in tables for view in table.views if view.gains]
    ends = [end for table in tables for end in table.interval_ends]
    rows = max((len(view.gains) for view in views), default=1)
    panels = [_panel(view, [0, *ends]) for view in views]
    return as_svg(panels, min(len(panels), 2) or 1, 1.1 + 0.33 * rows)


def _panel(view: Table, ends: list[float]) -> Panel:
    def draw(axes: Axes) -> None:
        baseline, colour = view.baseline.chosen, colours(view)
        axes.axvline(0, color=colour[view.baseline], lw=1)
        for row, (arm, gain) in enumerate(view.gains.items()):
            mean, low, high, _ = gain.difference
            axes.plot([low, high], [row, row], color=colour[arm], lw=2)
            axes.plot(mean, row, "o", color=colour[arm])
            for seed in sorted(arm.chosen.finished.keys() & baseline.finished.keys(), key=str):
                axes.plot(view.seed_gain(arm, seed), row, "|", color=colour[arm], ms=11)
        axes.set_yticks(range(len(view.gains)), [printable(arm.name) for arm in view.gains])
        axes.update_datalim([(x, 0) for x in ends])  # one scale for all panels
        axes.autoscale_view()
        label = f"{view.split} {view.metric} over {view.baseline.name}"
        axes.set(title=view.decoder, ylim=(len(view.gains) - 0.5, -0.5))
        axes.set(xlabel=printable(f"{label}: mean, {LEVEL:.0%} interval and seeds"))

    return draw
