"""`thermwatch run`."""

from typing import Any

import click

from ..capture_options import capture_options
from ..stopping import StopSignals


@click.command()
@click.argument("source", required=False)
@click.option("--config", metavar="FILE", help="TOML file with these options as keys, and more. Options override it.")
@click.option("--model", metavar="PATH", help="ONNX file or TensorRT engine, in place of the bundled model.")
@click.option("--backend", type=click.Choice(["auto", "tensorrt", "cpu"]), help="auto takes the GPU if there is one.")
@click.option("--threads", type=int, metavar="N", help="CPU threads for the network.")
@click.option("--processing-size", metavar="SIZE", help="At which the network sees a frame: auto, native or WxH.")
@click.option("--no-refine", is_flag=True, help="Keep the network's own outlines.")
@click.option("--contacts-only", is_flag=True, help="The source has no temperatures: raise no alert about that.")
@click.option("--serial", metavar="ADDRESS", help="Send the alerts to this serial port, or udp:// or tcp:// address.")
@click.option("--baud", type=int, metavar="N", help="By default 4800 for nmea, 57600 for mavlink, else 115200.")
@click.option("--protocol", type=click.Choice(["nmea", "mavlink", "json", "signalk"]), help="By default nmea.")
@click.option("--out", metavar="DIR", help="Write the results, the overlay and each alert's evidence here.")
@click.option("--masks", is_flag=True, help="Also write each frame's class mask.")
@click.option("--record", is_flag=True, help="Also record the raw frames, for replay.")
@click.option("--no-overlay", is_flag=True, help="Leave out the overlay video or images.")
@click.option("--web", is_flag=True, help="Serve the live view.")
@click.option("--web-address", metavar="HOST:PORT", help="By default 127.0.0.1:8640. Another host needs a web_token.")
@capture_options
def command(config: str | None, **options: Any) -> None:
    """Watch SOURCE and raise alerts.

    SOURCE is an image, a folder, a video, a camera such as /dev/video0, an rtsp:// stream, or "demo".
    """
    with StopSignals() as signals:
        from ...runtime.configuration import load_settings

        given = {key: value for key, value in options.items() if value is not None and value is not False}
        settings = load_settings(config, **given)
        if not settings.source and not settings.cameras:
            raise click.UsageError("Give a SOURCE, or a --config file that names one. Try: thermwatch run demo")

        from ..watching import watch_sources

        watch_sources(settings, signals)
