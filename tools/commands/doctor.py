"""thermwatch doctor"""

from itertools import chain

import click


@click.command("doctor")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(as_json: bool) -> int:
    """Check this machine, and time it. Exits 1 if anything failed.

    With a GPU it builds a small engine, and checks that and the kernels against the CPU.
    """
    import msgspec

    from ..doctor.machine import survey
    from ..doctor.trials import trials

    findings = []
    for finding in chain(survey(), trials()):
        findings.append(finding)
        if not as_json:
            status = finding.status.upper() if finding.status == "failed" else finding.status
            click.echo(f"{finding.subject:13}{status:8}{finding.detail}")
    if as_json:
        click.echo(msgspec.json.encode({"version": 1, "findings": findings}))
    return int(any(finding.status == "failed" for finding in findings))
