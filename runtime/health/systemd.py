"""Telling systemd how the service is doing, by the protocol of sd_notify(3)."""

import contextlib
import os
import socket


def notify(*messages: str) -> None:
    """Send lines such as READY=1. Outside a service, or with nobody listening, nothing happens."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    text = "\n".join(" ".join(message.split()) for message in messages)
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        sender.setblocking(False)
        sender.sendto(text.encode(errors="replace"), "\0" + address[1:] if address[0] == "@" else address)
