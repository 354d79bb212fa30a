"""Wiring a run to its sources, its console and its page."""

from contextlib import ExitStack

from msgspec import structs

from ..runtime.capture import Source, open_source
from ..runtime.settings import CameraSettings, Settings
from ..runtime.watch import Watch
from .console import Console
from .stopping import StopSignals


def watch_sources(settings: Settings, signals: StopSignals) -> None:
    with ExitStack() as opened:
        sources = {name: opened.enter_context(_open(camera)) for name, camera in settings.each_camera.items()}
        watch: Watch = Watch(settings, sources, lambda alerts: console.show(watch, alerts))
        console = Console(settings.serial_link, watch.live)
        opened.callback(lambda: console.close(0.2 if watch.live or watch.stopping else None))
        if settings.web:
            from ..runtime.web.live import LiveRun
            from ..runtime.web.server import WebServer

            server = opened.enter_context(WebServer(LiveRun(watch), settings.web_address, settings.web_token))
            console.say(f"Live view: {server.url}")
        signals.on_stop = watch.stop
        if signals.received:
            return
        watch.run(lambda: console.tick(watch))
        console.summarise(watch)


def _open(camera: CameraSettings) -> Source:
    assert camera.source
    if camera.source == "demo":
        from ..datasets.simulator import DEMO_FPS, DEMO_FRAME_COUNT, demo_frames

        return Source(demo_frames(), name="demo", frame_count=DEMO_FRAME_COUNT, fps=DEMO_FPS)
    return open_source(camera.source, **structs.asdict(camera.capture))
