"""A bundled model's errors, intervals and doubts, in domain and out of domain.

Usage: python benchmarks/out_of_domain.py NAME DATA RUN [MODEL]
RUN is the folder in which NAME's recipe gathered its images. Of each place that is out of domain,
this scores the half that the interval was not fitted on. MODEL is a folder to score instead.
"""

import runpy
import sys
import time
from pathlib import Path

import numpy as np

import scalecount
from scalecount.counting.request import CountRequest
from scalecount.evaluation.metrics import summarise
from scalecount.evaluation.scoring import outcome_of, zoomed_task
from scalecount.images.opening import open_image

PLACES = runpy.run_path(str(Path(__file__).parents[1] / "recipes" / "places.py"))["PLACES"]


def report(counter: scalecount.Counter, place) -> str:
    outcomes, doubted, started = [], [], time.process_time()
    for labels in place.images:
        task, scale = zoomed_task(open_image(labels.path), labels, place.zoom, CountRequest())
        outcomes.append(outcome_of(result := counter.run(task), labels, scale))
        doubted.append(bool(result.doubts))
    seconds, scores = (time.process_time() - started) / len(outcomes), summarise(outcomes)
    rows = [(row.truth, row.count, *row.interval) for row in scores.per_image]
    truth, count, low, high = np.array(rows).T
    holds, few = (low <= truth) & (truth <= high), truth <= 2
    exact = f"; exact on {(count == truth)[few].mean():.0%} of {few.sum()}" if few.sum() > 9 else ""
    return (
        f"{len(rows)} images of {truth.mean():.1f}: MAE {scores.mae:.1f}, F1 {scores.f1:.3f}; "
        f"holds {holds.mean():.0%} at ±{scores.half_width:.0%}; doubted {np.mean(doubted):.0%}; "
        f"either {(holds | doubted).mean():.0%}; {seconds:.2f} s each{exact}"
    )


if __name__ == "__main__":
    name, data, run, *other = sys.argv[1:]
    model = scalecount.load(other[0] if other else name, threads=1)
    for title, own in PLACES[name](Path(data), Path(run)).items():
        print(f"{title}: {report(model, own.half(second=True))}", flush=True)
