import os

import pytest

from scalecount.counting.card import GRAPH, model_folder
from scalecount.counting.predictor import OnnxPredictor


@pytest.mark.parametrize(("allowed", "threads"), [({4, 5}, 2), (set(range(16)), 0)])
def test_default_threads_follow_the_affinity(allowed, threads, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: allowed, raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    session = OnnxPredictor(model_folder("trees") / GRAPH, [])._session
    assert session.get_session_options().intra_op_num_threads == threads
