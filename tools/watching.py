"""Wiring a run to its sources, its console and its page."""

import sys
from contextlib import ExitStack

from msgspec import structs

from ..runtime.settings import Settings
from ..runtime.watch import Watch
from .capture_options import open_named
from .console import Console
from .stopping import StopSignals


def watch_sources(settings: Settings, signals: StopSignals) -> None:
    with ExitStack() as opened:
        sources = {
            name: opened.enter_context(open_named(camera.source or "", **structs.asdict(camera.capture)))
            for name, camera in settings.each_camera.items()
        }
        watch = Watch(settings, sources, lambda alerts: console.show(alerts))
        console: Console = Console(watch, settings.serial_link)
        opened.callback(console.close)
        page = None
        if settings.web:
            from ..runtime.web.live import LiveRun
            from ..runtime.web.server import WebServer

            page = LiveRun(watch, settings.alerts.ignore)
            server = WebServer(page, settings.web_address, settings.web_token, patient=watch.live)
            console.say(f"Live view: {opened.enter_context(server).url}")
        signals.on_stop = watch.stop
        if signals.received:
            return
        watch.run(console.tick)
        console.summarise()
        if page and not watch.live and not watch.stopping:
            page.finish()
            if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():  # a script must not be kept waiting
                console.say("The page stays open. Ctrl-C ends it.")
                signals.wait()
