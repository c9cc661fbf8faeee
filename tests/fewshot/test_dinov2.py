"""Where DINOv2's weights come from, and counting and saving without them."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import pytest
from drawing import boxes_around, discs, scattered

import scalecount
from scalecount.counting.request import CountRequest
from scalecount.errors import ModelError, OutputError, ScalecountWarning
from scalecount.fewshot import dinov2
from scalecount.fewshot.matcher import Matcher

POINTS = scattered(6, (160, 120), 28)
DISCS, BOXES = discs((160, 120), POINTS, 22), boxes_around(POINTS[:3], 22)
pytestmark = pytest.mark.filterwarnings("ignore:.*could not be downloaded")


@pytest.fixture(autouse=True)
def _nothing_remembered(washers):
    dinov2._warn_once.cache_clear()
    download = dinov2._download
    yield
    download.cache_clear()


@pytest.fixture
def go_offline(monkeypatch):
    def offline():
        dinov2._download.cache_clear()
        monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
        monkeypatch.setattr(dinov2, "_hub_answers", lambda: False)

    return offline


def misses_dinov2(result):
    return any("DINOv2" in doubt for doubt in result.doubts)


def test_offline_it_still_counts_and_says_what_is_lost(bench, go_offline):
    go_offline()
    with pytest.warns(ScalecountWarning, match="could not be downloaded") as warned:
        result = scalecount.count(bench[0], examples=bench[1]["washer"][:3])
    assert len(warned) == 1
    assert result.count == pytest.approx(60, abs=2)
    assert misses_dinov2(result)


def test_a_copy_in_the_hubs_cache_needs_no_request(monkeypatch):
    dinov2._download.cache_clear()
    monkeypatch.setattr(dinov2, "_hub_answers", None)
    assert dinov2.REVISION in dinov2._download().parts


def test_a_loaded_model_tries_again_later(go_offline, monkeypatch):
    scalecount.from_examples(DISCS, BOXES).save("model")
    expected = scalecount.count(DISCS, "model")
    go_offline()
    loaded = scalecount.load("model")
    assert misses_dinov2(loaded.count(DISCS))
    monkeypatch.setattr(dinov2, "_hub_answers", None)
    assert misses_dinov2(loaded.count(DISCS)), "and the hub is not asked for each image"
    monkeypatch.undo()
    dinov2._download.cache.expire(dinov2._download.cache.timer() + dinov2.RETRY_SECONDS)
    assert not misses_dinov2(result := loaded.count(DISCS))
    assert (result.scores == expected.scores).all()
    assert not misses_dinov2(scalecount.count(DISCS, examples=BOXES))


@pytest.mark.parametrize("status", [200, 503, None], ids=["serving", "failing", "silent"])
def test_the_hub_is_asked_for_one_revision_without_a_token(status):
    requests, ended = [], threading.Event()

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append((self.path, self.headers.get("Authorization")))
            if status is None:
                ended.wait()
                return
            self.send_response(status)
            for header in ("X-Repo-Commit", dinov2.REVISION), ("ETag", "e"), ("Content-Length", 2):
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"ok")

    script = (
        "from scalecount.fewshot import dinov2\n"
        f"dinov2.ANSWER_SECONDS = {30 if status else 1}\n"
        "print((path := dinov2._download()) and path.read_text())"
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        environment = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HUB_CACHE": "hub",
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",
            "HF_TOKEN": "private",
            "no_proxy": "127.0.0.1",
        }
        command = [sys.executable, "-c", script]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=90)
        ended.set()
        hub.shutdown()
    assert (done.stdout.strip(), done.stderr) == ("ok" if status == 200 else "None", "")
    assert all(dinov2.REVISION in path and token is None for path, token in requests)
    assert status == 200 or len(requests) <= 1


def test_what_was_learnt_without_it_is_not_saved(go_offline, monkeypatch):
    scalecount.from_examples(DISCS, BOXES).save("model")
    folder = Path.cwd()
    go_offline()
    fresh = scalecount.from_examples(DISCS, BOXES)
    corrected = scalecount.load("model").corrected(DISCS, removed=POINTS[4])
    monkeypatch.undo()
    dinov2._download.cache_clear()
    for counter in (fresh, corrected):
        with pytest.raises(ModelError, match="not saved"):
            counter.save(folder / "new")
    assert not (folder / "new").exists()


def test_the_command_refuses_in_one_line_before_any_work(run, go_offline, monkeypatch):
    DISCS.save("a.png")
    go_offline()
    monkeypatch.setattr(Matcher, "encode", None)
    words = "count", "a.png", "--example", ",".join(map(str, BOXES[0])), "--save-model", "model"
    (line,) = run(*words, status=1).stderr.splitlines()
    assert "not saved" in line


def test_turned_off_it_saves_but_never_weakens_a_model(monkeypatch):
    whole = scalecount.from_examples(DISCS, BOXES)
    monkeypatch.setenv(dinov2.FOLDER_VARIABLE, "off")
    (weak := scalecount.from_examples(DISCS, BOXES)).save("model")
    whole.save("model")
    with pytest.raises(OutputError, match="would be lost"):
        weak.save("model")
    result = scalecount.count(DISCS, "model")
    assert result.count == 6
    assert misses_dinov2(result)


def test_tiles_that_were_scanned_without_it_keep_their_doubt(monkeypatch):
    (whole := scalecount.from_examples(DISCS, BOXES)).save("model")
    monkeypatch.setenv(dinov2.FOLDER_VARIABLE, "off")
    task = CountRequest().open(DISCS)
    assert misses_dinov2(whole.finish(task, scalecount.load("model").scan(task)))
    assert not misses_dinov2(whole.count(DISCS))


def test_a_named_folder_takes_the_place_of_the_download(monkeypatch):
    expected = scalecount.count(DISCS, examples=BOXES)
    Path(dinov2.FILE).symlink_to(dinov2._download())
    monkeypatch.setattr(dinov2, "_download", None)
    monkeypatch.setenv(dinov2.FOLDER_VARIABLE, ".")
    assert (scalecount.count(DISCS, examples=BOXES).scores == expected.scores).all()


@pytest.mark.parametrize("content", [None, b"other weights"])
def test_a_folder_without_those_weights_is_named(monkeypatch, content):
    if content:
        Path(dinov2.FILE).write_bytes(content)
    monkeypatch.setenv(dinov2.FOLDER_VARIABLE, ".")
    with pytest.raises(ModelError, match="not the weights of facebook/dinov2-small"):
        scalecount.count(DISCS, examples=BOXES)
