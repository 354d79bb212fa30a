"""thermwatch doctor"""

from collections.abc import Iterable
from itertools import chain

import click


@click.command("doctor")
@click.option("--config", metavar="FILE", help="Try out this configuration's cameras and links, and send a test alert.")
@click.option("--seconds", type=click.FloatRange(1, 3600), default=10.0, help="How long to listen, with --config.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(config: str | None, seconds: float, as_json: bool) -> int:
    """Check this machine and time it, or check an installation. Exits 1 if anything failed.

    With a GPU it builds a small engine, and checks that and the kernels against the CPU. With --config it says
    what arrives on each link, and what is missing for a bearing, a range and a plot.
    """
    import msgspec

    from ..doctor import Finding

    checks: Iterable[Finding]
    if config is None:
        from ..doctor.machine import survey
        from ..doctor.trials import trials

        checks = chain(survey(), trials())
    else:
        from ...runtime.configuration import load_settings
        from ..doctor.commissioning import commission

        checks = commission(load_settings(config), seconds)

    findings = []
    for finding in checks:
        findings.append(finding)
        if not as_json:
            status = finding.status.upper() if finding.status == "failed" else finding.status
            click.echo(f"{finding.subject:13}{status:8}{finding.detail}")
    if as_json:
        click.echo(msgspec.json.encode({"version": 1, "findings": findings}))
    return int(any(finding.status == "failed" for finding in findings))
