import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from drawing import assert_same_points, discs
from PIL import ExifTags, Image, ImageOps

from scalecount.errors import InputError
from scalecount.images.finding import find_inputs
from scalecount.images.opening import image_size, open_image
from scalecount.images.source import read_whole

POINTS = [(30, 30), (150, 40), (90, 100)]
SCENE = discs((200, 130), POINTS)
GREYS = np.linspace(0, 255, 200 * 130).reshape(130, 200).astype(np.uint8)


def pixels(image):
    return read_whole(open_image(image), 1).astype(int)


@pytest.mark.parametrize(
    ("mode", "kind", "name"),
    [
        ("RGB", "JPEG", "a.JPG"),
        ("RGB", "PNG", "wrong.jpg"),
        ("RGB", "PNG", "wrong.tif"),
        ("RGB", "TIFF", "wrong.png"),
        ("RGB", "JPEG", "wrong.jp2"),
        ("RGB", "JPEG2000", "a.jp2"),
        ("RGBA", "PNG", "a.png"),
        ("P", "PNG", "a.png"),
        ("P", "GIF", "a.gif"),
        ("P", "TIFF", "a.tif"),
        ("CMYK", "JPEG", "a.jpg"),
        ("CMYK", "TIFF", "a.tif"),
        ("RGB", "WEBP", "a.webp"),
        ("RGB", "AVIF", "a.avif"),
        ("RGB", "BMP", "größe 写真.bmp"),
    ],
)
def test_each_mode_and_format_reads_like_its_twin(mode, kind, name):
    twin = SCENE.quantize() if mode == "P" else SCENE.convert(mode)
    twin.save(name, kind, quality=95) if kind != "TIFF" else twin.save(name, kind)
    assert np.abs(pixels(name) - SCENE).mean() < 3
    assert np.abs(pixels(twin) - SCENE).mean() < 3


@pytest.mark.parametrize(
    "array",
    [
        GREYS,
        GREYS[..., None],
        GREYS.astype(np.uint16) * 257,
        GREYS.astype(np.int64),
        GREYS / 255,
        GREYS.astype(np.float32),
        np.dstack([GREYS] * 3 + [np.full_like(GREYS, 255)]),
        np.dstack([GREYS] * 3)[:, :, ::-1],
    ],
    ids=lambda array: f"{array.dtype}{array.shape}",
)
def test_arrays_of_any_type_read_like_their_twin(array):
    assert (pixels(array) == GREYS[..., None]).all()


@pytest.mark.parametrize("name", ["deep.png", "deep.tif"])
def test_a_16_bit_file_reads_like_its_twin(name):
    Image.fromarray(GREYS.astype(np.uint16) * 257).save(name)
    assert (pixels(name) == GREYS[..., None]).all()


@pytest.mark.parametrize("name", ["phone.jpg", "phone.tif", "phone.webp"])
def test_points_are_in_the_upright_frame(counter, name):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    SCENE.rotate(90, expand=True).save(name, exif=exif)
    assert image_size(Path(name)) == SCENE.size
    assert_same_points(counter.count(name).points, POINTS, 2)
    assert_same_points(counter.count(Image.open(name)).points, POINTS, 2)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_set_upright(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    SCENE.save("a.png", exif=exif)
    assert np.array_equal(pixels("a.png"), ImageOps.exif_transpose(Image.open("a.png")))


def test_broken_exif_is_no_damage():
    SCENE.save("a.png", exif=b"Exif\0\0nonsense")
    assert np.array_equal(pixels("a.png"), SCENE)


def test_a_dark_picture_of_bytes_stays_dark():
    assert (pixels(GREYS // 4) == GREYS[..., None] // 4).all()


def test_nothing_is_counted_under_transparency(counter):
    array = np.array(SCENE.convert("RGBA"))
    array[:, 120:, 3] = 0
    assert_same_points(counter.count(array).points, [(30, 30), (90, 100)], 2)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF"])
def test_a_truncated_file_is_named(counter, kind):
    SCENE.save(path := Path("cut.dat"), kind)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=r"cut\.dat: (damaged or truncated|not an image)"):
        counter.count(path)


@pytest.mark.parametrize("side", [15_900, 60_000])
def test_a_header_past_the_limit_is_refused(side):
    SCENE.save(path := Path("huge.png"))
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    with pytest.raises(InputError, match="250 megapixels"):
        open_image(path)


@pytest.mark.parametrize("junk", [np.zeros((3, 50, 50)), np.zeros(5), np.zeros((0, 4)), [1], None])
def test_what_is_no_image_is_refused(junk):
    with pytest.raises(InputError):
        open_image(junk)


def test_folders_and_patterns_skip_litter():
    for name in ("a10.jpg", "a2.JPG", "._a2.jpg", "Thumbs.db", "deep/b.png", "__MACOSX/c.jpg"):
        Path("shots", name).parent.mkdir(exist_ok=True)
        Path("shots", name).touch()
    assert [path.name for path in find_inputs("shots")] == ["a2.JPG", "a10.jpg", "b.png"]
    assert find_inputs("shots/**/*.png") == [Path("shots/deep/b.png")]
    with pytest.raises(InputError, match="no images"):
        find_inputs("shots/*.gif")


def test_bands_can_be_chosen():
    SCENE.save("a.png")
    for image in ("a.png", SCENE, SCENE.convert("RGBA"), np.array(SCENE)):
        swapped = read_whole(open_image(image, [3, 2, 1]), 1)
        assert np.array_equal(swapped, np.array(SCENE)[..., ::-1])
        with pytest.raises(InputError, match="has no band 5"):
            open_image(image, [5])


def test_an_array_of_many_bands_needs_a_choice():
    array = np.dstack([GREYS, GREYS, SCENE, 0 * GREYS])
    assert np.array_equal(read_whole(open_image(array, [3, 4, 5]), 1), SCENE)
    with pytest.raises(InputError, match="needs `bands`"):
        open_image(array)
    with pytest.raises(InputError, match="bands last"):
        open_image(np.moveaxis(array, -1, 0), [3, 4, 5])


def test_nothing_is_counted_under_an_arrays_mask(counter):
    array = np.ma.array(SCENE)
    array[:, 120:] = np.ma.masked
    assert_same_points(counter.count(array).points, [(30, 30), (90, 100)], 2)


def test_heic_is_read():
    """The file holds `SCENE`, and is stored because the decoder cannot write one."""
    assert np.abs(pixels(Path(__file__).with_name("discs.heic")) - SCENE).mean() < 3
