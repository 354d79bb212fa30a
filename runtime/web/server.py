"""Serving the page from a thread that sleeps while nobody is looking."""

import asyncio
import contextlib
import logging
import mimetypes
import os
import threading
from concurrent.futures import Future
from pathlib import Path

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError

from ...common.errors import InputError
from ..output.storage import EVIDENCE, FOLDER_NAME
from .access import checked_address, guard
from .state import Run

_ASSETS = Path(__file__).parent
_RETRY_S = 2.0

log = logging.getLogger(__name__)
# A malformed request, such as a browser trying HTTPS, is the sender's problem and must not fill the log.
log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


class WebServer:
    """A viewer pulls what it is ready for, so a slow one queues nothing and holds up nobody.

    A `patient` server waits for its address, since a network that is not up yet is no reason to stop watching.
    """

    def __init__(self, run: Run, address: str, token: str | None, *, patient: bool = False) -> None:
        self._run, self._patient = run, patient
        self._retrying: Future[None] | None = None
        self._host, self._port = checked_address(address, token)
        app = web.Application(middlewares=[guard(token)], client_max_size=1024)
        app.router.add_get("/{name:(page.css|page.js)?}", self._asset)
        app.router.add_get("/state.json", self._state)
        app.router.add_get(r"/cameras/{camera:\d{1,4}}/{name}", self._camera_file)
        app.router.add_get(rf"/{EVIDENCE}/{{folder}}/{{name:[\w-]+\.(jpg|json|svg|tif)}}", self._evidence)
        app.router.add_post(r"/acknowledge/{alert:\d{1,9}}", self._acknowledge)
        self._runner = web.AppRunner(app, access_log=None, logger=log, shutdown_timeout=0.05)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="web", daemon=True)

    @property
    def url(self) -> str:
        host = f"[{self._host}]" if ":" in self._host else self._host
        return f"http://{host}:{next((address[1] for address in self._runner.addresses), self._port)}/"

    def __enter__(self) -> "WebServer":
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._runner.setup(), self._loop).result()
        if problem := asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result():
            if not self._patient:
                self.__exit__()
                raise InputError(f"{problem}. Give another --web-address.")
            log.warning("%s. Watching without the live view, and trying again.", problem)
            self._retrying = asyncio.run_coroutine_threadsafe(self._keep_trying(), self._loop)
        return self

    def __exit__(self, *_: object) -> None:
        if self._retrying:
            self._retrying.cancel()
        with contextlib.suppress(Exception):  # a viewer that will not let go must not delay the stop
            asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result(timeout=0.2)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(0.1)
        if not self._thread.is_alive():
            self._loop.close()

    async def _listen(self) -> str | None:
        """Give the problem, if there is one."""
        site = web.TCPSite(self._runner, self._host, self._port)
        try:
            await site.start()
        except OSError as error:
            await site.stop()
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
            return f"Cannot listen on {self._host}:{self._port}: {cause}"
        return None

    async def _keep_trying(self) -> None:
        while await self._listen():
            await asyncio.sleep(_RETRY_S)

    async def _asset(self, request: web.Request) -> web.StreamResponse:
        return web.FileResponse(_ASSETS / (request.match_info["name"] or "page.html"))

    async def _state(self, request: web.Request) -> web.StreamResponse:
        return web.Response(body=msgspec.json.encode(self._run.state()), content_type="application/json")

    async def _camera_file(self, request: web.Request) -> web.StreamResponse:
        name = request.match_info["name"]
        content = self._run.camera_file(int(request.match_info["camera"]), name)
        if content is None:
            raise web.HTTPNotFound
        return web.Response(body=content, content_type=mimetypes.guess_type(name)[0])

    async def _evidence(self, request: web.Request) -> web.StreamResponse:
        if self._run.out is None or not FOLDER_NAME.fullmatch(request.match_info["folder"]):
            raise web.HTTPNotFound
        return web.FileResponse(self._run.out / EVIDENCE / request.match_info["folder"] / request.match_info["name"])

    async def _acknowledge(self, request: web.Request) -> web.StreamResponse:
        if not self._run.acknowledge(int(request.match_info["alert"])):
            raise web.HTTPConflict(text="That alert is not waiting to be acknowledged.")
        return web.Response(status=204)
