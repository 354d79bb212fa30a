"""Who may see the page and acknowledge its alerts."""

import hashlib
import hmac
import ipaddress
from urllib.parse import unquote, urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from ...common.errors import InputError

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_LOCKED = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="color-scheme" content="dark">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>thermwatch is locked</title>
<h1>This page is locked</h1><p>Open the link that ends in /?token=..., or enter the web_token of the configuration.
<form><label>Token <input name="token" type="password" required></label> <button>Open</button></form>"""
_COOKIE_LIFE_S = 365 * 24 * 3600


def checked_address(address: str, token: str | None) -> tuple[str, int]:
    host, port = _split(address)
    if not host or port is None:
        raise InputError(f"The web address {address!r} must be HOST:PORT, such as 127.0.0.1:8640.")
    if not token and not _is_loopback(host):
        raise InputError(f"Others could reach {address}, so it needs a web_token in the configuration.")
    return host, port


def guard(token: str | None) -> Middleware:
    # Browsers share cookies between the ports of a host, so two runs there need two names.
    proof = hashlib.sha256((token or "").encode()).hexdigest()

    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        cookie = f"thermwatch{_split(request.host)[1] or ''}"
        if token is None:
            # Another site can point its own name at 127.0.0.1, and would then count as this page's origin.
            if not _is_loopback(_split(request.host)[0]):
                raise web.HTTPForbidden(text="Open this page as localhost or 127.0.0.1.")
        elif request.path == "/" and _names_token(request.rel_url.raw_query_string, token):
            welcome = web.Response(status=303, headers={"Location": "./", **_HEADERS})
            welcome.set_cookie(cookie, proof, max_age=_COOKIE_LIFE_S, httponly=True, samesite="Lax")
            return welcome
        elif not _same(request.cookies.get(cookie, ""), proof):
            raise web.HTTPForbidden(text=_LOCKED, content_type="text/html", headers=_HEADERS)

        # Another site's script cannot add a header without asking first, and we never agree.
        own_origin = request.headers.get("Origin", f"://{request.host}").endswith(f"://{request.host}")
        if request.method not in ("GET", "HEAD") and not (own_origin and "X-Thermwatch" in request.headers):
            raise web.HTTPForbidden(text="Only the page itself may acknowledge.")
        response = await handler(request)
        response.headers.update(_HEADERS)
        return response

    return middleware


def _names_token(query: str, token: str) -> bool:
    """People paste the token into the address as it is, with any + & and % in it, and a form encodes it."""
    given = unquote(query.partition("token=")[2])
    return _same(given, token) or _same(given, unquote(token))


def _split(address: str) -> tuple[str, int | None]:
    try:
        parts = urlsplit(f"//{address}")
        return parts.hostname or "", parts.port
    except ValueError:
        return "", None


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
