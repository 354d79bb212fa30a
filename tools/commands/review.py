"""`thermwatch review`."""

from pathlib import Path

import click

from ..stopping import StopSignals


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--config", metavar="FILE", help="TOML file to take web_address and web_token from.")
@click.option("--web-address", metavar="HOST:PORT", help="By default 127.0.0.1:8640. Another host needs a web_token.")
def command(folder: Path, config: str | None, web_address: str | None) -> None:
    """Look through a finished run's alerts and evidence in a browser."""
    from ...runtime.configuration import load_settings
    from ...runtime.web.finished import FinishedRun
    from ...runtime.web.server import WebServer

    settings = load_settings(config, **({"web_address": web_address} if web_address else {}))
    with StopSignals() as signals, WebServer(FinishedRun(folder), settings.web_address, settings.web_token) as server:
        click.echo(f"Open {server.url} to review {folder}. Ctrl-C ends it.")
        signals.wait()
