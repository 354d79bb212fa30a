"""Serving the page from a thread that sleeps while nobody is looking."""

import asyncio
import contextlib
import logging
import os
import threading
import uuid
from concurrent.futures import Future
from pathlib import Path

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError

from ...common.errors import InputError
from ..output.evidence import list_evidence
from ..output.storage import EVIDENCE, FOLDER_NAME
from .access import checked_address, guard
from .state import Query, Run

_ASSETS = Path(__file__).with_name("page")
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
        self._start = uuid.uuid4().hex
        self._retrying: Future[None] | None = None
        self._host, self._port = checked_address(address, token)
        app = web.Application(middlewares=[guard(token)], client_max_size=1024)
        app.router.add_get(r"/{name:(\w+\.css|\w+\.js)?}", self._asset)
        app.router.add_get("/state.json", self._state)
        app.router.add_get("/alerts.json", self._alerts)
        app.router.add_get(r"/cameras/{camera:\d{1,4}}/picture.json", self._picture)
        app.router.add_get(f"/{EVIDENCE}/{{folder}}/", self._evidence_list)
        app.router.add_get(rf"/{EVIDENCE}/{{folder}}/{{name:[\w-]+\.(jpg|json|svg|tif|webm)}}", self._evidence)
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
        return _json(msgspec.structs.replace(self._run.state(), server=self._start))

    async def _alerts(self, request: web.Request) -> web.StreamResponse:
        try:
            query = msgspec.convert({key: text for key, text in request.query.items() if text}, Query, strict=False)
        except msgspec.ValidationError as error:
            raise web.HTTPBadRequest(text=f"This address is wrong: {error}.") from None
        return _json(self._run.find(query))

    async def _picture(self, request: web.Request) -> web.StreamResponse:
        return _json(self._run.picture(int(request.match_info["camera"])))

    async def _evidence_list(self, request: web.Request) -> web.StreamResponse:
        # On another thread, so that a hung disk does not take the alarms off the page.
        return _json(await self._loop.run_in_executor(None, list_evidence, self._evidence_folder(request)))

    async def _evidence(self, request: web.Request) -> web.StreamResponse:
        return web.FileResponse(self._evidence_folder(request) / request.match_info["name"])

    def _evidence_folder(self, request: web.Request) -> Path:
        if self._run.out is None or not FOLDER_NAME.fullmatch(request.match_info["folder"]):
            raise web.HTTPNotFound
        return self._run.out / EVIDENCE / request.match_info["folder"]

    async def _acknowledge(self, request: web.Request) -> web.StreamResponse:
        if not self._run.acknowledge(int(request.match_info["alert"])):
            raise web.HTTPConflict(text="That alert is not waiting to be acknowledged.")
        return web.Response(status=204)


def _json(value: object) -> web.Response:
    if value is None:
        raise web.HTTPNotFound
    response = web.Response(body=msgspec.json.encode(value), content_type="application/json")
    response.enable_compression()  # on a slow link, an alarm must not queue behind the journal's repeated words
    return response
