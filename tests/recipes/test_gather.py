"""From a repository's export to a dataset."""

import subprocess

import numpy as np
from drawing import discs
from PIL import Image

from scalecount.labels.dataset import read_dataset

YOLO = "0 0.25 0.5 0.1 0.2\n"


def commit(clone):
    author = "-c", "user.name=test", "-c", "user.email=test@example.org"
    for words in (("init", "-q"), ("add", "."), (*author, "commit", "-qm", "Export")):
        subprocess.run(["git", "-C", clone, *words], check=True)


def test_each_labelled_photo_is_gathered_once(recipe, tmp_path):
    clone = tmp_path / "clones" / "export"
    (clone / "set").mkdir(parents=True)
    for stem, rows in (("a.rf.1", 1), ("a.rf.2", 1), ("b.rf.1", 1), ("crowded", 3), ("bare", None)):
        discs((200, 100), [(50, 50)]).save(clone / "set" / f"{stem}.png")
        if rows:
            lines = (YOLO.replace("0.25", str(0.25 * at)) for at in range(1, rows + 1))
            (clone / "set" / f"{stem}.txt").write_text("".join(lines))
    commit(clone)

    gather = recipe("gather")
    settings = {"validation": "b", "most_objects": 2, "box_scale": 1.5, "longest": 100}
    source = gather.Source("owner/export", "HEAD", "set/.*", **settings)
    gather.gather(clone.parent, source, tmp_path / "gathered")
    images = read_dataset(tmp_path / "gathered").images
    assert {image.path.stem: image.split for image in images} == {"a": "train", "b": "val"}
    for image in images:
        assert image.size == (100, 50)
        np.testing.assert_allclose(image.boxes, [(17.5, 17.5, 32.5, 32.5)])


def test_masks_become_boxes_and_a_stretched_photo_gets_its_shape_back(recipe, tmp_path):
    clone, mask = tmp_path / "clones" / "export", np.zeros((100, 100), np.uint8)
    mask[10:30, 20:60] = mask[60:90, 70:80] = 255
    for kind, picture in (("images", discs((100, 100), [])), ("masks", Image.fromarray(mask))):
        (clone / "set" / kind).mkdir(parents=True)
        picture.save(clone / "set" / kind / "a.png")
    commit(clone)

    gather = recipe("gather")
    source = gather.Source("owner/export", "HEAD", "set/.*", aspect=2)
    gather.gather(clone.parent, source, tmp_path / "gathered")
    (image,) = read_dataset(tmp_path / "gathered").images
    assert image.size == (200, 100)
    np.testing.assert_allclose(image.points, [(80, 20), (150, 75)])


def test_a_box_without_an_area_is_left_out(recipe, tmp_path):
    (clone := tmp_path / "clones" / "export").mkdir(parents=True)
    discs((200, 100), [(50, 50)]).save(clone / "a.png")
    (clone / "a.txt").write_text(YOLO + "0 0.75 0.5 0 0\n")
    commit(clone)

    gather = recipe("gather")
    gather.gather(clone.parent, gather.Source("owner/export", "HEAD", ".*"), tmp_path / "gathered")
    (image,) = read_dataset(tmp_path / "gathered").images
    np.testing.assert_allclose(image.boxes, [(40, 40, 60, 60)])
