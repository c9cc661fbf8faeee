"""`scalecount serve`."""

import html
import os
import secrets
import socket
import sys
import tempfile
import threading
import webbrowser
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from typer import Argument, Option

from scalecount.atomic import unwinding_on_sigterm
from scalecount.cli.options import Threads
from scalecount.errors import ScalecountError
from scalecount.extras import require_extra


def _open_browser(address: str, private: Path) -> None:
    """Through a file, since other users can read a browser's command line."""
    page = private / "open.html"
    target = html.escape(address)
    page.write_text(f'<meta http-equiv="refresh" content="0; url={target}">', "utf-8")
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()


def serve(
    folder: Annotated[Path, Argument(help="The images; corrections are saved there.")] = Path(),
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    model: Annotated[
        list[str] | None, Option("--model", "-m", help="A further model folder to offer.")
    ] = None,
    threads: Threads = None,
) -> None:
    """Open a local page to count, check, correct and retrain."""
    require_extra("web")
    import uvicorn

    from scalecount.review.folder import ReviewFolder
    from scalecount.web.app import create_app

    if not folder.is_dir():
        raise ScalecountError(f"{folder}: no such folder")
    token = os.environ.get("SCALECOUNT_TOKEN") or secrets.token_urlsafe()
    app = create_app(ReviewFolder(folder, model or [], threads), token, host)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = f"cannot listen on {host}, port {port}: {error.strerror}"
        raise ScalecountError(f"{cause}; try another --port") from error
    name = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    address = f"http://{name}:{listener.getsockname()[1]}/?token={quote(token, safe='')}"
    print(f"Open {address} (Ctrl-C stops the server)", flush=True)
    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=2)
    with unwinding_on_sigterm(), tempfile.TemporaryDirectory() as private:
        if sys.stdout.isatty():
            _open_browser(address, Path(private))
        uvicorn.Server(config).run([listener])
