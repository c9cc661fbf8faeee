"""Where DINOv2's weights come from, and counting without them."""

from pathlib import Path

import huggingface_hub
import pytest

import scalecount
from scalecount.errors import ModelError, ScalecountWarning
from scalecount.fewshot import dinov2
from scalecount.loading import examples_model


@pytest.fixture(autouse=True)
def _nothing_loaded(washers):
    for cache in (examples_model, dinov2._open):
        cache.cache_clear()
    yield
    for cache in (examples_model, dinov2._open):
        cache.cache_clear()


def count_washers(bench):
    picture, boxes = bench
    return scalecount.count(picture, examples=boxes["washer"][:3])


def test_offline_it_still_counts_and_says_what_is_lost(bench, monkeypatch):
    def unreachable(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    with pytest.warns(ScalecountWarning, match="could not be downloaded"):
        result = count_washers(bench)
    assert result.count == pytest.approx(60, abs=2)
    assert any("DINOv2" in doubt for doubt in result.doubts)


def test_saved_examples_count_with_it_turned_off(washers, bench, monkeypatch):
    washers.save("model")
    monkeypatch.setenv(dinov2.FOLDER_VARIABLE, "off")
    result = scalecount.count(bench[0], "model")
    assert result.count == pytest.approx(60, abs=2)
    assert any("DINOv2" in doubt for doubt in result.doubts)


def test_a_named_folder_takes_the_place_of_the_download(washers, bench, monkeypatch):
    Path(dinov2.FILE).symlink_to(dinov2._download())
    monkeypatch.setattr(dinov2, "_download", None)
    monkeypatch.setenv(dinov2.FOLDER_VARIABLE, ".")
    assert (count_washers(bench).points == washers.count(bench[0]).points).all()


@pytest.mark.parametrize("content", [None, b"other weights"])
def test_a_folder_without_those_weights_is_named(bench, monkeypatch, content):
    if content:
        Path(dinov2.FILE).write_bytes(content)
    monkeypatch.setenv(dinov2.FOLDER_VARIABLE, ".")
    with pytest.raises(ModelError, match="not the weights of facebook/dinov2-small"):
        count_washers(bench)
