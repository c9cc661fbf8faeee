"""How well an audit of 40 plots corrects a total. A dataset's labels stand in for the person.

Usage: python benchmarks/audit.py MODEL DATASET [SPLIT]
"""

import sys
from pathlib import Path

import numpy as np
import shapely

import scalecount
from scalecount.labels.dataset import read_dataset
from scalecount.labels.splits import choose_split

PLOTS, DRAWS = 40, 1000

model, dataset, split = [*sys.argv[1:], "all"][:3]
images = choose_split(read_dataset(Path(dataset)).images, split)
survey = scalecount.load(model).count_all([image.path for image in images], overlap=False)
labels = {str(each.path): each.points.clip(0.001, np.subtract(each.size, 0.001)) for each in images}
truths = {
    plot: shapely.contains_xy(plot.polygon, *labels[plot.input].T).sum()
    for plot in survey.audit().plots
}
truth, rows = sum(map(len, labels.values())), []
assert sum(truths.values()) == truth
for seed in range(DRAWS):
    audit = survey.audit(seed)
    for plot in audit.plots[:PLOTS]:
        audit = audit.checked(plot, truths[plot])
    low, high = audit.interval
    rows.append((audit.count / truth - 1, low <= truth <= high, (high - low) / 2 / truth))
bias, holds, half_width = np.mean(rows, axis=0)
print("| Things | Plots | The model is off by | The audit's bias | It holds | Half-width |")
print(
    f"| {truth:,} | {len(truths):,} | {survey.count / truth - 1:+.0%} | {bias:+.1%} "
    f"| {holds:.0%} | {half_width:.1%} |"
)
