"""Who may talk to the server, and how much they may send."""

import ipaddress
import secrets
import socket
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BYTES = 200 * 10**6
_OPEN_ON_LOOPBACK = {("POST", "/api/count"), ("GET", "/api/models")}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
_TOO_LARGE = f"the upload is larger than the limit of {MOST_BYTES // 10**6} MB"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def _refusal(status: int, cause: str) -> Response:
    return JSONResponse({"error": cause}, status)


class Guard:
    """Keeps other sites, other host names and other people out.

    The token comes in a header, never in a cookie, which would go to every port of the host.
    The page's own files say nothing of the folder, so they need none.
    """

    def __init__(self, app: ASGIApp, host: str, token: str) -> None:
        self._app, self._token, self._is_local = app, token, _is_loopback(host)
        self._names = {host.lower(), socket.gethostname().lower()}

    def _is_ours(self, host_header: str) -> bool:
        """A foreign name that resolves to this machine would let its site read our answers."""
        try:
            name = urlsplit(f"//{host_header}").hostname or ""
        except ValueError:
            return False
        remote = not self._is_local and (name in self._names or _address(name) is not None)
        return remote or _is_loopback(name)

    def _is_admitted(self, request: Request) -> bool:
        path = request.scope["path"]
        if not path.startswith("/api/"):
            return True
        given = request.headers.get("authorization", "").removeprefix("Bearer ")
        is_open = self._is_local and (request.method, path) in _OPEN_ON_LOOPBACK
        return is_open or secrets.compare_digest(given.encode(), self._token.encode())

    def _answer(self, request: Request) -> Response | None:
        """The response, if the request is to go no further."""
        headers, host = request.headers, request.headers.get("host", "")
        if not self._is_ours(host):
            return _refusal(403, "this server does not answer to that host name")
        is_page = request.method == "GET" and request.scope["path"] == "/"
        foreign = headers.get("origin") not in (None, f"http://{host}", f"https://{host}")
        if foreign or (headers.get("sec-fetch-site", "").endswith("-site") and not is_page):
            return _refusal(403, "requests from other sites are refused")
        if not self._is_admitted(request):
            return _refusal(401, "this server needs its token; open the address that it printed")
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            return _refusal(413, _TOO_LARGE)
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def receive_limited() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MOST_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._answer(Request(scope)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive_limited, send_marked)
