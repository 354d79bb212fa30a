"""Kill runs at random moments, and check the journal against the port: python -m tests.runtime.watch.kills [RUNS]"""

import random
import sys
import tempfile
import time
from pathlib import Path

from tests.runtime.rig import FarEnd, eventually, warm_model
from tests.runtime.watch import service
from thermwatch.runtime.output.journal import read_journal


def kill_runs(runs, folder):
    """Every fourth run is killed while it starts. Give the alerts heard on the port, all of which are journalled."""
    chance, port, out = random.Random(9), FarEnd(folder / "port"), folder / "out"
    model, journal, startup_s = warm_model(folder / "warm.onnx"), b"", 0.0
    (folder / "busy.toml").write_text("[alerts]\ncontacts_per_minute = 600")

    def watching():
        return sum('"state":"watching"' in line for line in port.lines())

    for run in range(runs + 1):  # one more, to show that the last kill was survived too
        started_s, before = time.monotonic(), watching()
        with service.start(model, out, port.path, "--config", folder / "busy.toml") as process:
            try:
                if run % 4 == 1 and run < runs:
                    time.sleep(chance.uniform(0, startup_s))
                else:
                    eventually(lambda: watching() > before or process.poll() is not None, 300)  # noqa: B023
                    startup_s = time.monotonic() - started_s
                    time.sleep(chance.uniform(0.3, 2))
                if run == runs:
                    eventually(lambda: port.heard(kind="over_temperature"))
                assert process.poll() is None, process.stdout.read()
            finally:
                process.kill()
        port.lines()
        port.received = port.received[: port.received.rfind(b"\n") + 1]  # a line that the kill cut short
        earlier, journal = journal, (out / "alerts.jsonl").read_bytes()
        assert journal.startswith(earlier)

    heard = [message for message in port.messages() if message["kind"] != "heartbeat"]
    journalled = {(entry.id, entry.state, entry.time_s, entry.text) for entry in read_journal(out)}
    assert not [one for one in heard if (one["id"], one["state"], one["time_s"], one["text"]) not in journalled]
    port.unplug()
    return heard


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 100
    with tempfile.TemporaryDirectory() as scratch:
        alerts = kill_runs(count, Path(scratch))
    print(f"{count} runs were killed and restarted. All {len(alerts)} alerts on the port are in the journal.")
