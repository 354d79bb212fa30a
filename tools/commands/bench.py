"""`thermwatch bench`."""

import importlib
import inspect
import pkgutil
from pathlib import Path

import click

from .. import bench

_NAMES = [module.name.replace("_", "-") for module in pkgutil.iter_modules(bench.__path__) if module.name[0] != "_"]


@click.command(epilog=f"Names: {', '.join(_NAMES)}.")
@click.argument("names", nargs=-1, type=click.Choice(_NAMES), metavar="[NAME]...")
@click.option("--model", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Not the bundled model.")
@click.option("--data", type=click.Path(exists=True, file_okay=False, path_type=Path), help="The public recordings.")
def command(names: tuple[str, ...], **options: Path | None) -> None:
    """Measure speed and accuracy on this machine, beside other tools.

    Without a NAME, all but the ablation, which trains networks for most of an hour.
    """
    for name in names or [name for name in _NAMES if name != "ablation"]:
        click.secho(f"\n{name}", bold=True)
        run = importlib.import_module(f"{bench.__name__}.{name.replace('-', '_')}").run
        run(**{option: value for option, value in options.items() if option in inspect.signature(run).parameters})
