"""The one look of all pictures, and how a figure becomes PNG bytes."""

import io
import threading
import warnings
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

REAL, GENERATED = "#1d4f91", "#ee8a1f"
GOOD, BAD = "#1b8a5a", "#cf3f3f"
INK, MUTED, FAINT = "#1f2933", "#6b7785", "#e6eaef"
CLASSES = (
    *(REAL, GENERATED, GOOD, "#b5508f", "#4db2d6"),
    *("#8a6d3b", "#7a68c9", "#c9b422", BAD, MUTED),
)
WIDTH = 10
# Used, where installed, for scripts that matplotlib's own font lacks.
OTHER_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC", "Arial Unicode MS")

# matplotlib's settings are global to the process.
_drawing = threading.Lock()


def picture[**Arguments](build: Callable[Arguments, Figure]) -> Callable[Arguments, bytes]:
    """Makes a function that builds a figure give PNG bytes, from any thread."""

    @wraps(build)
    def draw(*args: Arguments.args, **kwargs: Arguments.kwargs) -> bytes:
        with _drawing, matplotlib.style.context(["default", _style()]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            png = io.BytesIO()
            build(*args, **kwargs).savefig(png, format="png", pil_kwargs={"compress_level": 3})
        return png.getvalue()

    return draw


def figure(height: float, note: str | None = None) -> Figure:
    """`note` says how to read the picture."""
    page = Figure((WIDTH, height))
    if note:
        page.supxlabel(note, x=0.008, ha="left", color=MUTED, fontsize=9)
    return page


def label(text: str, longest: int = 28) -> str:
    """A user's text on one short line."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= longest else text[: longest - 1] + "…"


@cache
def _style() -> dict[str, Any]:
    installed = set(fontManager.get_font_names())
    return {
        "text.parse_math": False,
        "font.family": ["DejaVu Sans", *(name for name in OTHER_FONTS if name in installed)],
        "font.size": 9.5,
        "text.color": INK,
        "figure.dpi": 150,
        "figure.constrained_layout.use": True,
        "figure.constrained_layout.h_pad": 0.08,
        "figure.constrained_layout.w_pad": 0.08,
        "axes.titlelocation": "left",
        "axes.titlesize": 11,
        "axes.titleweight": "bold",
        "axes.labelcolor": MUTED,
        "axes.edgecolor": "#c5ccd4",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "grid.color": FAINT,
        "xtick.color": MUTED,
        "ytick.color": MUTED,
        "xtick.major.size": 0,
        "ytick.major.size": 0,
        "ytick.minor.size": 0,
        "xtick.labelsize": 9,
        "ytick.labelsize": 9,
        "legend.frameon": False,
        "legend.fontsize": 9,
        "lines.linewidth": 1.8,
        "lines.solid_capstyle": "round",
        "date.converter": "concise",
    }
