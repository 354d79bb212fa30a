"""Keeping the password in an address out of messages, and away from any host but the one that was meant.

Cameras take a password before the host, in the path or in the query, so only the scheme and host are ever shown.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from .errors import InputError

HIDDEN = "(an address, not shown since it may hold a password)"
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+-]{1,15})://")
_HOST = re.compile(r"(?P<name>\[[0-9A-Fa-f:.]+(%\w+)?\]|[\w.-]*)(?P<port>:\d{1,5})?(?=[/?]|\Z)")
_IP_ADDRESS = re.compile(r"\[|localhost\b|\d+(\.\d+){3}")
_SURELY_A_HOST = re.compile(_IP_ADDRESS.pattern + r"|[\w-]+(\.[\w-]+)+[:/]")
_MISTYPED = re.compile(r"[@=?]|//|^\W*(?![A-Za-z]:\\)[^/]*[:：]|^\W*(rt[sm]?ps?|https?|srt)\W*/|^\W*\d+(\.\d+){3}")  # noqa: RUF001
_NO_USER = re.compile(r"[^:@]*/|(?i:rtsps?|https?)://")  # a slash too many, or the scheme twice
_LONE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
_LONGEST = 4096


class Address(NamedTuple):
    scheme: str
    login: str | None  # the user and the password
    host: str  # with its port
    rest: str

    @property
    def url(self) -> str:
        """With nothing in the login that another reader could take for its end."""
        login = "" if self.login is None else _quoted(_LONE_PERCENT.sub("%25", self.login), "%:") + "@"
        return f"{self.scheme}://{login}{self.host}{_quoted(self.rest, ''.join(map(chr, range(32, 127))))}"

    @property
    def shown(self) -> str:
        return f"{self.scheme}://{self.host}"


def parse_address(text: str) -> Address:
    """A password may hold any character. Where that leaves the host in doubt, the address is refused."""
    text = text.strip()
    if not (scheme := _SCHEME.match(text)) or len(text) > _LONGEST:
        raise InputError(
            "The source is neither a file nor a stream's address, and is not shown since it may hold a password. "
            "Give a path, or an address such as rtsp://HOST/PATH or rtsp://USER:PASSWORD@HOST:PORT/PATH."
        )
    body = text[scheme.end() :]
    start = _host_start(body)
    if start is None or (start and _NO_USER.match(body)) or not (host := _HOST.match(body, start)):
        raise InputError(
            "The host in the stream's address is mistyped, or cannot be told from a password. "
            "Write it as rtsp://USER:PASSWORD@HOST:PORT/PATH, with %40 for any other @."
        )
    return Address(scheme[1].lower(), body[: start - 1] if start else None, host[0], body[host.end() :])


def looks_like_address(text: str) -> bool:
    """Whether text that names no file may be an address, however mistyped. A path starts in a folder that exists."""
    first = re.match(r"[~/.]*[^/]+(?=/)", text)
    try:
        return bool(_MISTYPED.search(text)) and not (first and Path(first[0]).expanduser().is_dir())
    except (OSError, RuntimeError, ValueError):
        return True


def without_password(text: str) -> str:
    """What may be shown of something that the user gave as a path or an address."""
    if not looks_like_address(text):
        return text
    try:
        return parse_address(text).shown
    except InputError:
        return HIDDEN


def scrubbed(message: str, arguments: Iterable[str]) -> str:
    """A message less any address among the command's arguments, which may have been given in the wrong place."""
    values = [re.sub(r"^--[\w-]+=", "", argument) for argument in arguments]
    for value in sorted(filter(holds_password, values), key=len, reverse=True):
        for spelling in (value, repr(value)[1:-1], str(Path(value)), repr(str(Path(value)))[1:-1]):
            message = message.replace(spelling, without_password(value))
    return message


def holds_password(text: str) -> bool:
    """Whether it may: an address with more to it than a host."""
    is_file = os.path.exists(text)  # noqa: PTH110 - Path.exists raises on a text too long to be a name
    return (
        not is_file and looks_like_address(text) and bool(re.search(r"@|[/?].*=|/.*[^/]/.|^\W*rtsp", text, re.DOTALL))
    )


def _host_start(body: str) -> int | None:
    """After which @ the host starts, or 0 if there is no login."""
    starts = [0, *(at.end() for at in re.finditer("@", body))]
    authority = re.match(r"[^/?#]*", body)
    standard, last = max(start for start in starts if authority and start <= authority.end()), starts[-1]
    if standard == last:
        return last
    rivals = [start for start in starts[:-1] if _HOST.match(body, start)]
    host = _HOST.match(body)
    if host and "=" in body[: starts[1]] and (not host["port"] or _SURELY_A_HOST.match(body)):
        # The @ is in a value of the query, unless what follows it is the likelier host.
        return None if _IP_ADDRESS.match(body, last) and not _IP_ADDRESS.match(body) else 0
    if any(_SURELY_A_HOST.match(body, start) or "=" in body[start:last] for start in rivals):
        return None
    return last if _SURELY_A_HOST.match(body, last) or not rivals else None


def _quoted(text: str, safe: str) -> str:
    return quote(text, safe, errors="surrogateescape")
