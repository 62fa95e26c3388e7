"""Draw the learning curves of several `abio train` folders, a panel for each task and difficulty.

python benchmarks/curves.py docs/images/curves.png FOLDER ...
"""

import json
import math
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

COLUMNS = 4


def main(picture, *folders):
    panels = defaultdict(list)
    for folder in map(Path, folders):
        result = json.loads((folder / "result.json").read_text())
        curve = np.genfromtxt(folder / "curve.csv", delimiter=",", names=True, ndmin=1)
        title = f"{result['task']}, {result['dials'].get('difficulty', 'medium')}"
        panels[title].append((curve, result["test"]["score"]))
    rows = math.ceil(len(panels) / COLUMNS)
    figure = Figure(figsize=(11, 0.4 + 1.9 * rows), dpi=80, layout="constrained")
    for place, (title, runs) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, COLUMNS, place, ylim=(0, 1.02))
        axes.set_title(title, fontsize=10, loc="left")
        for curve, score in runs:
            axes.plot(curve["steps"] / 1000, curve["score"], color="#1f6f8b", linewidth=1)
            axes.plot(curve["steps"][-1] / 1000, score, "o", color="#d1652a", markersize=4)
    figure.supxlabel("thousands of steps (line: training score; dot: test split)", fontsize=10)
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
