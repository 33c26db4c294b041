"""The look that all figures share."""

import io
import math
import warnings
from collections.abc import Callable

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Readers with colour blindness can tell these apart.
_OKABE_ITO = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
COLOURS = (*_OKABE_ITO, "#882255", "#999933", "#332288", "#111111")
_INK = "#3d4450"
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "seqmix",
    "text.parse_math": False,
    "font.size": 9.5,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.formatter.useoffset": False,
    "axes.edgecolor": "#c3c8d0",
    "figure.constrained_layout.h_pad": 0.1,
    "grid.color": "#eceef1",
} | dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), _INK)

Panel = Callable[[Axes], None]


def as_svg(panels: list[Panel], across: int, height: float) -> str:
    down, text = math.ceil(len(panels) / across), io.StringIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser picks the font
        figure = Figure((11 if across > 1 else 6.5, height * max(down, 1)), layout="constrained")
        for place, panel in enumerate(panels, 1):
            panel(figure.add_subplot(down, across, place))
        figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()
