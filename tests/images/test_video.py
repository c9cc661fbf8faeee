import struct
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from drawing import discs
from filming import write_video
from PIL import Image

from scalecount.errors import InputError, ScalecountWarning
from scalecount.images.finding import find_inputs
from scalecount.images.hdr import BT2020, HLG, PQ
from scalecount.images.source import read_whole
from scalecount.images.squared import squared
from scalecount.images.video import read_frame, read_frames

FRAMES = [discs((128, 96), [(20 + 4 * step, 40)]) for step in range(20)]


def times(path):
    return [frame.time for frame in read_frames(path)]


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        *((f"a.{suffix}", "h264") for suffix in "ts m2ts 3gp h264 flv avi mkv".split()),
        ("a.hevc", "hevc"),
        ("a.avi", "mpeg4"),
        ("a.wmv", "wmv2"),
        ("a.y4m", "rawvideo"),
    ],
)
def test_each_container_is_found_and_gives_its_frames_at_their_times(name, codec):
    options = {"bf": "2"} if codec in ("h264", "mpeg4") else {}
    path = write_video(name, FRAMES, codec, rate=10, **options)
    assert find_inputs(".") == [path]
    assert times(path) == pytest.approx(np.arange(20) / 10)
    assert np.abs(read_whole(read_frame(path, 7), 1).astype(int) - FRAMES[7]).mean() < 4


@pytest.mark.parametrize(("name", "codec"), [("a.mjpeg", "mjpeg"), ("a.m2v", "mpeg2video")])
def test_bare_streams(name, codec):
    assert times(write_video(name, FRAMES, codec)) == pytest.approx(np.arange(20) / 25)


def test_times_rise_where_recordings_were_joined():
    path = write_video("a.ts", FRAMES)
    path.write_bytes(path.read_bytes() * 2)
    assert times(path) == pytest.approx(np.arange(40) / 25)


def test_typescript_in_a_folder_is_no_video():
    Path("page.ts").write_text("Grid.draw();\n")
    FRAMES[0].save("a.png")
    assert find_inputs(".") == [Path("a.png")]


def test_a_tag_that_is_not_utf8():
    path = write_video("a.avi", FRAMES, "mpeg4")
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"Caf\xe9"))
    assert len(times(path)) == 20


def test_a_bad_frame_costs_only_itself():
    path = write_video("a.mp4", FRAMES, g="1")
    with av.open(str(path)) as file:
        start = list(file.demux())[8].pos
    content = bytearray(path.read_bytes())
    content[start : start + 8] = b"\xff" * 8
    path.write_bytes(content)
    with pytest.warns(ScalecountWarning, match="1 of its frames"):
        assert times(path) == pytest.approx(np.delete(np.arange(20), 8) / 25)


@pytest.mark.parametrize("stored", [(64, 96), (128, 48)])
def test_pixels_that_are_not_square(stored):
    aspect = Fraction(128, stored[0]) / Fraction(96, stored[1])
    picture = read_frame(write_video("a.mp4", [FRAMES[0].resize(stored)], aspect=aspect), 0)
    assert (picture.width, picture.height) == stored
    assert np.abs(read_whole(squared(picture)[0], 1).astype(int) - FRAMES[0]).mean() < 4


def test_bands_can_be_chosen():
    path = write_video("a.mp4", FRAMES[:1])
    plain = read_whole(read_frame(path, 0), 1)
    assert np.array_equal(read_whole(read_frame(path, 0, [3, 2, 1]), 1), plain[..., ::-1])
    with pytest.raises(InputError, match=r"a\.mp4: has no band 4"):
        read_frame(path, 0, [4])


def test_a_playlist_opens_no_other_file():
    write_video("b.ts", FRAMES)
    Path("a.ts").write_text("ffconcat version 1.0\nfile b.ts\n")
    with pytest.raises(InputError, match="not a video"):
        times(Path("a.ts"))


@pytest.mark.parametrize("turn", [None, *Image.Transpose])
def test_all_eight_display_matrices(turn):
    path = write_video("a.mp4", FRAMES[:2])
    stored = Image.fromarray(read_whole(read_frame(path, 1), 1))
    # Where the stored axes point on the screen follows from where three corner pixels go.
    corners = Image.fromarray(np.array([[0, 1], [2, 3]], np.uint8))
    moved = np.array(corners if turn is None else corners.transpose(turn))
    origin, right, below = (np.argwhere(moved == corner)[0, ::-1] for corner in range(3))
    matrix = struct.pack(">5i", *(right - origin) << 16, 0, *(below - origin) << 16)
    content = bytearray(path.read_bytes())
    start = content.index(b"tkhd") + 44
    content[start : start + 20] = matrix
    path.write_bytes(content)
    shown = stored if turn is None else stored.transpose(turn)
    assert np.array_equal(read_whole(read_frame(path, 1), 1), shown)


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_hdr_looks_like_its_ordinary_twin(transfer):
    colours = np.array([(40, 40, 40), (128, 128, 128), (200, 60, 50), (60, 140, 190)])
    to_bt2020 = [(0.6274, 0.3293, 0.0433), (0.0691, 0.9195, 0.0114), (0.0164, 0.0880, 0.8956)]
    nits = 203 * ((colours / 255 + 0.055) / 1.055) ** 2.4 @ np.transpose(to_bt2020)
    weights = np.array([0.2627, 0.6780, 0.0593])
    if transfer == PQ:
        power = (nits / 10_000) ** 0.1593017578125
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        scene = nits / 1000 * (nits @ weights / 1000)[:, None] ** (-0.2 / 1.2)
        bright = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-9)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)
    luma = signal @ weights
    blue, red = (signal[:, 2] - luma) / 1.8814, (signal[:, 0] - luma) / 1.4746
    planes = [64 + 876 * luma, 512 + 896 * blue, 512 + 896 * red]
    frame = av.VideoFrame(128, 32, "yuv444p10le")
    for plane, values in zip(frame.planes, planes, strict=True):
        plane.update(np.tile(values.round().astype("<u2").repeat(32), 32))
    with av.open("a.mkv", "w") as file:
        stream = file.add_stream("ffv1", 25)
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = 128, 32, "yuv444p10le"
        context.color_trc, context.color_primaries, context.colorspace = transfer, BT2020, BT2020
        file.mux([*stream.encode(frame), *stream.encode()])
    assert np.abs(read_whole(read_frame(Path("a.mkv"), 0), 1)[16, 16::32] - colours).max() <= 4
