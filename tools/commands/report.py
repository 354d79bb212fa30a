"""`thermwatch report`."""

from datetime import datetime
from pathlib import Path

import click

from ...common.errors import InputError
from ...common.ownership import OwnFiles

_TIME = click.DateTime(
    [f"%Y-%m-%d{time}" for time in ("", " %H:%M", "T%H:%M", " %H:%M:%S", "T%H:%M:%S", "T%H:%M:%S%z")]
)


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--out",
    "outs",
    metavar="FILE",
    required=True,
    multiple=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Ends in .html, .csv or .geojson. Give it again for another format.",
)
@click.option("--since", type=_TIME, metavar="TIME", help="The start of the patrol in UTC, such as 2027-03-01T22:00.")
@click.option("--until", type=_TIME, metavar="TIME", help="Its end. By default the report covers all that DIR holds.")
def command(folder: Path, outs: tuple[Path, ...], since: datetime | None, until: datetime | None) -> None:
    """Write the report of a run: the time watched, the gaps, the track, the contacts and the alarms."""
    from ...runtime.patrol.exports import to_csv, to_geojson
    from ...runtime.patrol.patrol import read_patrol
    from ...runtime.patrol.report import to_html

    formats = {".html": to_html, ".htm": to_html, ".csv": to_csv, ".geojson": to_geojson}
    for out in outs:
        if out.suffix.lower() not in formats:
            raise InputError(f"The name {out.name} gives no format. End it in .html, .csv or .geojson.")
        OwnFiles("report", out.parent).check(out)
    patrol = read_patrol(folder, since, until)
    for out in outs:
        OwnFiles("report", out.parent).write(out, formats[out.suffix.lower()](patrol))
        click.echo(f"Wrote {out}, with {len(patrol.stories):,} alert{'s' * (len(patrol.stories) != 1)}.")
