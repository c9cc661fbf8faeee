"""The address of a stream or a camera, and its name without the password."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import quote

from scalecount.errors import UsageError

SCHEMES = ("rtsp", "rtsps", "http", "https")
_URL = re.compile(r"([a-z][a-z0-9+.-]+)://(.*)", re.IGNORECASE | re.DOTALL)
_CAMERA = re.compile(r"(?:camera:|/dev/video)(\d{1,3})")
_HOST = re.compile(r"(\[[0-9a-fA-F:.]+\]|[^:/?#@]+)(:\d{1,5})?(?=[/?#]|$)")
_SECRET = re.compile(
    r"((?:pass|pwd|pw|psw|token|key|secret|auth|sig|cred)[\w-]*="
    r"|[?&;](?!(?:channel|chn?|subtype|stream|profile|camera|resolution|fps|action)=)[^=&]*=)[^&]*",
    re.IGNORECASE,
)
"""Cameras take a password under many names, so a query shows only values that are harmless."""
_MISTYPED = re.compile(r"(\w+:/?)?[^/\\@:]+:[^\\]*@[\w.-]+([:/].*)?")


def is_address(given: object) -> bool:
    return isinstance(given, str) and bool(_URL.fullmatch(given) or _CAMERA.fullmatch(given))


@dataclass(frozen=True)
class Address:
    name: str
    """What outputs and messages call it."""
    url: str = field(default="", repr=False)
    camera: int | None = None
    """The number of a local camera, which has no `url`."""

    @classmethod
    def parse(cls, given: str) -> "Address":
        if camera := _CAMERA.fullmatch(given):
            return cls(given, camera=int(camera[1]))
        scheme, _, rest = given.strip().partition("://")
        scheme, masked = scheme.lower(), _SECRET.sub(r"\1***", rest)
        login, at, place = rest.rpartition("@")
        # An @ may end the login, or lie in the path. The name leaves out all that may be secret.
        host = _HOST.match(rest)
        is_login = bool(at) and (not host or rest[host.end()] == "#")
        shown = _SECRET.sub(r"\1***", place) if is_login else masked.rpartition("@")[2]
        name = f"{scheme}://{shown}"
        if scheme not in SCHEMES:
            kinds = ", ".join(f"{each}://" for each in SCHEMES)
            raise UsageError(f"{name}: an address must start with {kinds} or camera:")
        if at and host and host[2] and not is_login and "=" not in login:
            raise UsageError(
                f"{name}: its login is unclear; in a password, write / as %2F and ? as %3F, "
                "and in a path, write @ as %40"
            )
        if is_login:
            # As people type it, a password may hold characters that would end the host's name.
            rest = quote(login, safe="%:!$&'()*+,;=", errors="replace") + at + place
        return cls(name, f"{scheme}://{rest}")

    @property
    def stem(self) -> str:
        """For the names of files that are written for it."""
        return re.sub(r"[^\w]+", "-", self.name.rpartition("://")[2]).strip("-")[:60] or "stream"


def refuse_mistyped_address(given: str) -> None:
    """It would be reported as a missing file, with its password."""
    if (
        _MISTYPED.fullmatch(given)
        and not os.path.lexists(given)
        and not os.path.splitdrive(given)[0]
    ):
        raise UsageError("an address starts with rtsp:// or http://, with both slashes")


def refuse_address(given: object) -> None:
    """Where only a file will do. Its being missing would be reported with the password."""
    if is_address(given):
        name = Address.parse(str(given)).name
        raise UsageError(f"{name}: expected a file's path; only `count_video` opens an address")
