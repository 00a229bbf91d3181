"""Usage, in matplotlib's own environment: chart.py FILE, with what report.py sends as input."""

import json
import math
import sys

from matplotlib import rcParams
from matplotlib.figure import Figure

_COLUMNS = 3
_OURS, _THEIRS, _INK = "#0969da", "#afb8c1", "#1f2328"


def main(target: str) -> None:
    chart = json.load(sys.stdin)
    labels, panels = chart["labels"], chart["panels"]
    # A fixed salt and no date, so that the same figures give the same file.
    rcParams.update({"svg.hashsalt": "rx", "font.size": 10, "text.color": _INK})
    rows = math.ceil(len(panels) / _COLUMNS)
    size = (9, rows * (0.55 + 0.25 * len(labels)) + 0.3)
    # On white of its own: an image can't tell whether its page is light or dark.
    figure = Figure(size, facecolor="white", layout="constrained")
    figure.get_layout_engine().set(w_pad=0.1, h_pad=0.1)
    grid = list(figure.subplots(rows, _COLUMNS, sharey=True, squeeze=False).flat)
    colours = [_OURS if ours else _THEIRS for ours in chart["ours"]]
    for axes, (title, bars) in zip(grid, panels.items(), strict=False):
        values, texts = zip(*bars, strict=True)
        axes.bar_label(axes.barh(labels, values, height=0.7, color=colours), texts, padding=3)
        axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
        axes.set(xlim=(0, max(values) * 1.25 or 1), xticks=[])
        axes.tick_params(length=0, labelcolor=_INK)
        axes.spines[:].set_visible(False)
    for unused in grid[len(panels) :]:
        unused.set_visible(False)
    grid[0].invert_yaxis()
    figure.supxlabel("Shorter is better. Each panel has its own scale.", fontsize=9)
    figure.savefig(target, metadata={"Date": None})


if __name__ == "__main__":
    main(sys.argv[1])
