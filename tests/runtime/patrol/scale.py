"""Review and the report with 20,000 alerts: python -m tests.runtime.patrol.scale"""

import os
import tempfile
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

from playwright.sync_api import expect

from tests.runtime.patrol.test_report import evidence_of, log
from tests.runtime.web.browser import LAPTOP, chromium
from tests.runtime.web.stage import alert_of, result_of, ship, write_journal
from thermwatch.datasets.simulator import demo_frames
from thermwatch.runtime.output.evidence import save_evidence
from thermwatch.runtime.preparation import prepare
from thermwatch.runtime.web.finished import FinishedRun
from thermwatch.runtime.web.server import WebServer
from thermwatch.tools.cli import main

ALERTS = 20_000


def _write_run(folder, alarm_every):
    alerts = []
    for id in range(1, ALERTS + 1):
        kind = "contact" if id % alarm_every else "hot_zone"
        fields = {"track": 1, "camera": ("bow", "stern")[id % 3 % 2], "text": f"{kind} T01 bow BRG 047 0.44NM ship"}
        alerts += [alert_of(id, kind, 4 * id, **fields), alert_of(id, kind, 4 * id + 3, state="lost", active=False)]
    write_journal(folder, alerts, evidence_of)
    log(folder, 0, 4 * ALERTS)
    (frame,) = islice(demo_frames(), 1)
    result = replace(result_of([ship(1, (210, 270, 350, 55), 13)], size_hw=(512, 640)), image=prepare(frame.counts))
    save_evidence(original := folder / "original", result, durable=False)
    for name in set(map(evidence_of, alerts)) - {None}:
        (folder / name).mkdir(parents=True)
        for path in original.iterdir():
            os.link(path, folder / name / path.name)


def _timed(action):
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    outcome = action()
    return outcome, f"{time.perf_counter() - wall_s:.2f} s ({time.process_time() - cpu_s:.2f} s of our CPU)"


def measure(folder, browser, alarm_every):
    _write_run(folder, alarm_every)
    run, read_took = _timed(lambda: FinishedRun(folder))
    page = browser.new_page(viewport=LAPTOP)
    with WebServer(run, "127.0.0.1:0", None) as server:
        count = page.locator(".count")
        _, open_took = _timed(lambda: (page.goto(server.url), page.wait_for_selector("#found li")))
        _, filter_took = _timed(
            lambda: (page.get_by_label("Camera").select_option("stern"), expect(count).to_contain_text(" of 20,000"))
        )
        page.close()
    report = folder / "report.html"
    _, report_took = _timed(lambda: main(["report", str(folder), "--out", str(report)]))
    print(
        f"{ALERTS // alarm_every} alarms: journal read in {read_took}, page open in {open_took}, "
        f"filtered in {filter_took}; report in {report_took}, {report.stat().st_size / 1e6:.1f} MB, "
        f"{report.read_text().count('<article')} pictures"
    )


if __name__ == "__main__":
    with chromium() as browser:
        for alarm_every in (20, 1):
            with tempfile.TemporaryDirectory() as scratch:
                measure(Path(scratch), browser, alarm_every)
