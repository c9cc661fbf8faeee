"""Live sources, from real servers on loopback."""

import csv
import json
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from contextlib import closing, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from drawing import discs
from filming import walking, write_video

from scalecount.errors import InputError, ScalecountWarning, UsageError
from scalecount.images.address import Address
from scalecount.images.live import live_frames

SECRET = "s3cret"
RTSP_SERVER = """
logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false
authInternalUsers:
  - {{user: cam, pass: "{secret}@1", permissions: [{{action: publish}}, {{action: read}}]}}
paths:
  all_others:
"""
COUNT_DISCS = """
import sys
from drawing import disc_counter
from scalecount.cli.app import app
from scalecount.jobs import batch
batch.load = lambda *model, **hardware: disc_counter()
app(sys.argv[1:])
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(is_ready, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := is_ready()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


@pytest.fixture
def start():
    """Starts a program, which is killed at the test's end, or after two minutes."""
    started = []

    def start(program, *words, **options):
        if not shutil.which(program):
            pytest.skip(f"{program} is not on the PATH")
        started.append(process := subprocess.Popen([program, *map(str, words)], **options))
        return process

    def kill():
        for process in started:
            process.kill()
            process.wait()

    (watchdog := threading.Timer(120, kill)).start()
    yield start
    watchdog.cancel()
    kill()


@pytest.fixture
def stop():
    (watchdog := threading.Timer(90, (event := threading.Event()).set)).start()
    yield event
    watchdog.cancel()


@pytest.fixture
def send(start, _own_folder):
    """Plays a disc that walks to and fro, for ever, at 25 frames a second."""
    way = [(0, 30, 32), (1, 130, 32), (2, 30, 32)]
    write_video("loop.mp4", walking(way, seconds=2, fps=25, size=(160, 64)), g="5", bf="0")
    playing = "-v", "quiet", "-nostdin", "-re", "-stream_loop", -1, "-i", "loop.mp4"
    return partial(start, "ffmpeg", *playing)


@pytest.fixture
def rtsp(start, send, stop):
    """Its address, with a password as people type it."""
    port = free_port()
    Path("server.yml").write_text(RTSP_SERVER.format(port=port, secret=SECRET))
    start("mediamtx", "server.yml")

    def listens():
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", port))

    wait_until(listens)
    url = f"rtsp://cam:{SECRET}@1@127.0.0.1:{port}/hall"
    send("-c", "copy", "-rtsp_transport", "tcp", "-f", "rtsp", url)
    first_frame(url, stop)[0].close()
    return url


def first_frame(url, stop):
    """The frames of an address, and the first of them, once its server is up."""

    def attempt():
        with suppress(InputError):
            return (frames := live_frames(Address.parse(url), stop=stop)), next(frames)

    return wait_until(attempt)


@pytest.mark.parametrize("kind", [("-c", "copy", "-f", "mpegts"), ("-f", "mpjpeg")])
def test_the_newest_frame_is_given_and_a_lost_stream_is_found_again(send, stop, kind):
    url = f"http://127.0.0.1:{free_port()}/hall"
    server = send(*kind, "-listen", 1, url)
    frames, first = first_frame(url, stop)
    with closing(frames):
        assert (first.live, first.load(None).width) == (True, 160)
        time.sleep(1)
        assert next(frames).number > first.number + 5
        server.kill()
        server.wait()
        send(*kind, "-listen", 1, url)
        with pytest.warns(ScalecountWarning) as caught:
            again = next(frame for frame in frames if frame.after_gap)
        assert ["lost" in str(each.message) for each in caught] == [True, False]
        assert "after a gap of" in str(caught[1].message)
        assert again.time > first.time + 1
        assert not next(frames).after_gap


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_rows_appear_as_they_are_made_and_outlast_the_end(root, rtsp, start, counter, ending):
    Path("c.csv").write_text("yesterday")
    words = "count", rtsp, "--line", "door=80,64,80,0", "--object-size", "16px", "--json"
    words += "--counts", "c.csv", "--crossings", "x.csv", "-o", "r.html", "-o", "o.mp4"
    script = f"import sys; sys.path.append({str(root / 'tests')!r}){COUNT_DISCS}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = start(sys.executable, "-c", script, *words, **pipes)
    lines = []
    while not lines or min(lines[-1]["crossings"]["door"]) < 1:
        lines.append(json.loads(process.stdout.readline()))
    lines.append(json.loads(process.stdout.readline()))
    process.send_signal(ending)
    printed = "".join(process.communicate())

    with open("c.csv", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["kind"] == "image"]
    assert [row["clock"] for row in rows[: len(lines) - 1]] == [x["clock"] for x in lines[:-1]]
    assert len(Path("x.csv").read_text().splitlines()) >= 3
    assert Path("c.original.csv").read_text() == "yesterday"
    written = ["c.csv", "x.csv"]
    if ending != signal.SIGKILL:
        assert process.returncode == 0
        assert len(list(counter.count_video("o.mp4", object_size=16))) == len(rows)
        written += "r.html", "o.mp4"
    assert SECRET not in printed + json.dumps(lines)
    assert not any(SECRET.encode() in Path(name).read_bytes() for name in written)


def test_a_wrong_password_is_named_but_not_shown(rtsp, counter):
    wrong = rtsp.replace("@1@", "/2@")
    with pytest.raises(InputError, match="401") as caught:
        next(counter.count_video(wrong))
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    assert caught.value.__context__ is None


def test_a_served_file_is_counted_whole_and_a_playlist_is_not_followed(counter, run):
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *message):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        write_video("a.mkv", [discs((96, 64), [(30, 30)])] * 5)
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}/a.mkv\n#EXT-X-ENDLIST\n"
        for name in ("list.m3u8", "list.mp4"):
            Path(name).write_text(playlist)
        try:
            assert "playlists" in run("count", f"{url}/list.m3u8", status=1).stderr
            run("count", "list.mp4", status=1)
            with pytest.raises(UsageError, match="expected a file's path"):
                counter.count(f"{url}/a.mkv")
            assert set(asked) == {"/list.m3u8"}
            assert [x.frame for x in islice(counter.count_video(f"{url}/a.mkv"), 9)] == [*range(5)]
        finally:
            server.shutdown()


def test_a_camera_is_counted_by_two_models_in_step(run, counter, monkeypatch):
    class Camera:
        def __init__(self, number):
            self.isOpened, self.release, self.frames = (lambda: number == 0), (lambda: None), 0

        def read(self):
            time.sleep(0.02)
            return True, np.asarray(discs((96, 64), [(30, 30)]))[..., ::-1]

    def watched(task, rows, finish=counter.finish):
        if len(seen) == 9:
            signal.raise_signal(signal.SIGINT)
        seen.append(task.frame.number)
        return finish(task, rows)

    seen, counter.finish = [], watched
    monkeypatch.setattr("cv2.VideoCapture", Camera)
    monkeypatch.setattr("scalecount.jobs.batch.load", lambda *model, **hardware: counter)
    for _ in range(2):
        seen.clear()
        done = run(
            "count", "camera:0", "-m", "people", "-m", "trees", "--counts", "c.csv", "--per", "day"
        )
        assert seen[::2] == seen[1::2]
        assert done.stdout.count("discs (trees): 1") == 5
    assert Path("c.original.csv").read_text().count(",5,1.0,1,") == 2
    with pytest.raises(InputError, match="camera:1: cannot be opened"):
        next(counter.count_video(1))


@pytest.mark.parametrize(
    ("given", "name", "url"),
    [
        ("RTSP://me:s3cret@cam:554/a", "rtsp://cam:554/a", "rtsp://me:s3cret@cam:554/a"),
        ("rtsp://me:s3cret#/@@cam/a", "rtsp://cam/a", "rtsp://me:s3cret%23%2F%40@cam/a"),
        ("rtsp://me:s3cret%40@[::1]/a", "rtsp://[::1]/a", None),
        ("rtsp://me@home:s3cret@cam/a", "rtsp://cam/a", "rtsp://me%40home:s3cret@cam/a"),
        ("http://cam/v?user=me&pwd=s3cret@1&ch=2", "http://cam/v?user=***&pwd=***&ch=2", None),
        ("http://cam/v?u=me&loginpas=s3cret", "http://cam/v?u=***&loginpas=***", None),
        ("rtsp://me:12#s3cret@cam/a", "rtsp://cam/a", "rtsp://me:12%23s3cret@cam/a"),
        ("rtsp://cam/user=me_password=s3cret_ch=1", "rtsp://cam/user=me_password=***", None),
    ],
)
def test_a_name_holds_no_password(given, name, url):
    address = Address.parse(given)
    assert (address.name, address.url) == (name, url or given)
    assert SECRET not in repr(address) + address.stem


@pytest.mark.parametrize("start", ["rtsp:/me:", "me:", "rtsp://127.0.0.1:9/"])
def test_an_unclear_address_is_refused_without_its_password(run, start):
    assert SECRET not in run("count", f"{start}{SECRET}@127.0.0.1:9/a", status=2).output


def test_other_kinds_of_address_and_company_are_refused(run):
    for words in ([f"ftp://me:{SECRET}@127.0.0.1/a"], ["camera:0", "a.mp4"]):
        assert SECRET not in run("count", *words, status=2).output
