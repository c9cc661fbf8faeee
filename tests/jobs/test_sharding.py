import pickle
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import shapely
from affine import Affine
from drawing import HALF_METRE, assert_same_points, discs, scattered, write_raster

from scalecount.cluster import Cluster
from scalecount.counting.predictor import Hardware
from scalecount.counting.request import CountRequest
from scalecount.jobs.batch import BatchJob
from scalecount.loading import ModelSpec


class CopyingCluster(Cluster):
    """Its work is pickled, as on the way to another machine."""

    def map(self, work, items):
        return super().map(pickle.loads(pickle.dumps(work)), items)


def test_shards_cover_every_page_and_all_of_a_stretched_raster(counter, monkeypatch):
    monkeypatch.setattr("scalecount.jobs.batch.load", lambda *model, **hardware: counter)
    monkeypatch.setattr("scalecount.jobs.sharding._loaded", lambda *model: counter)
    first, second = (discs((200, 160), scattered(count, (200, 160), 24)) for count in (2, 3))
    first.save("pages.tif", save_all=True, append_images=[second])
    points = scattered(30, (6000, 120), 30)
    pixels = np.array(discs((6000, 120), points).resize((2000, 120)))
    write_raster("wide.tif", pixels, transform=HALF_METRE @ Affine.scale(3, 1))
    request = CountRequest.of(16, shapely.box(0, 0, 2000, 160))
    batch = BatchJob(["pages.tif", "wide.tif"], ["people"], request, [], [], Hardware(), print)
    batch.shard_over(CopyingCluster())
    results = []
    batch.run(Mock(write=results.append))
    assert [(result.page, result.count) for result in results] == [(1, 2), (2, 3), (None, 30)]
    assert_same_points(results[2].points * (3, 1), points, 3)


def test_given_examples_go_to_the_bundled_model_beside_a_folder_of_its_name():
    Path("examples").mkdir()
    Path("examples/card.json").touch()
    assert ModelSpec("examples", b"given").from_anywhere().model == "examples"
    assert ModelSpec("examples").from_anywhere().model == str(Path("examples").absolute())
