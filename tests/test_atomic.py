import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel

from scalecount.atomic import replacing
from scalecount.errors import ModelError, OutputError
from scalecount.stored import read_stored

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="links, modes and signals")


def test_a_link_and_permissions_survive():
    Path("kept").mkdir()
    (real := Path("kept/real.csv")).write_text("old")
    real.chmod(0o640)
    (link := Path("link.csv")).symlink_to(real)
    with replacing(link) as scratch:
        scratch.write_text("new")
    assert link.is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("new", 0o640)
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_only_a_regular_file_is_replaced():
    os.mkfifo(pipe := Path("pipe.csv"))
    with pytest.raises(OutputError, match="not a regular file"), replacing(pipe):
        pass
    assert pipe.is_fifo()


@pytest.mark.parametrize("writing", ["replacing(Path('a.csv'))", "building(Path('b'))"])
def test_sigterm_leaves_nothing_behind(writing):
    Path("a.csv").write_text("old")
    script = f"""
import signal
from pathlib import Path
from scalecount.atomic import building, replacing
with {writing} as scratch:
    scratch.touch()
    signal.raise_signal(signal.SIGTERM)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 128 + signal.SIGTERM
    assert (os.listdir(), Path("a.csv").read_text()) == (["a.csv"], "old")


def test_deeply_nested_json_is_refused():
    class Stored(BaseModel):
        format_version: int = 1

    Path("deep.json").write_text('{"a": ' + "[" * 100_000 + "]" * 100_000 + "}")
    with pytest.raises(ModelError, match=r"deep\.json: its JSON is nested too deeply"):
        read_stored(Path("deep.json"), Stored, ModelError)
