"""`scalecount serve`."""

import os
import secrets
import socket
import sys
import threading
import webbrowser
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from typer import Argument, Option

from scalecount.errors import ScalecountError
from scalecount.extras import require_extra


def serve(
    folder: Annotated[Path, Argument(help="The images; corrections are saved there.")] = Path(),
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[
        str, Option(help="Any address but this machine's own makes a token necessary.")
    ] = "127.0.0.1",
    model: Annotated[
        list[str] | None, Option("--model", "-m", help="A further model folder to offer.")
    ] = None,
) -> None:
    """Open a local page to count, check, correct and retrain."""
    require_extra("web")
    import uvicorn

    from scalecount.web.app import create_app
    from scalecount.web.guard import is_loopback
    from scalecount.web.workspace import Workspace

    if not folder.is_dir():
        raise ScalecountError(f"{folder}: no such folder")
    token = os.environ.get("SCALECOUNT_TOKEN") or None
    if not token and not is_loopback(host):
        token = secrets.token_urlsafe()
    app = create_app(Workspace(folder, model or []), host, token)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = f"cannot listen on {host}, port {port}: {error.strerror}"
        raise ScalecountError(f"{cause}; try another --port") from error
    name = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    address = (
        f"http://{name}:{listener.getsockname()[1]}/{f'?token={quote(token)}' if token else ''}"
    )
    print(f"Open {address} (Ctrl-C stops the server)", flush=True)
    if sys.stdout.isatty():
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listener])
