"""A boat's instruments, and programs that end with the test."""

import os
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from datetime import datetime, timezone

from tests.runtime.navigation.talker import sentence
from thermwatch.runtime import load_settings
from thermwatch.runtime.navigation import Position
from thermwatch.runtime.watch import Watch
from thermwatch.tools.capture_options import open_named

OWN = Position(54.6, 10.5)
HEADING_DEG = 40.0
MOUNTING = {"horizontal_fov_deg": 10.8, "yaw_deg": 30, "height_m": 10.2}  # the demo's own lens and mast


def run_demo(out, **options):
    with open_named("demo") as demo:
        watch = Watch(load_settings(out=out, mounting=MOUNTING, no_overlay=True, threads=1, **options), {"": demo})
        watch.run()
    return watch


def send(port, data):
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.sendto(data, ("127.0.0.1", port))


@contextmanager
def instruments(*ports):
    """A GPS receiver and a gyro compass, five times a second over UDP."""
    stop = threading.Event()

    def talk():
        while not stop.wait(0.2):
            now = datetime.now(timezone.utc)
            fix = f"GPRMC,{now:%H%M%S},A,5436.000,N,01030.000,E,0.0,{HEADING_DEG},{now:%d%m%y},,,A"
            for port in ports:
                send(port, sentence(fix))
                send(port, sentence(f"HEHDT,{HEADING_DEG},T"))

    thread = threading.Thread(target=talk)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextmanager
def program(command, log, **variables):
    with log.open("w") as output:
        process = subprocess.Popen(
            command, stdout=output, stderr=output, env=os.environ | variables, cwd=log.parent, start_new_session=True
        )
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(3)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
