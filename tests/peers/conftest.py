import os
import socket
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def peer_folder():
    """Where the peer is installed. It is started only where nothing that it announces can leave the machine."""
    if "PEER_FOLDER" not in os.environ:
        pytest.skip("make peers-check runs this")
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this needs a network namespace of its own"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    return Path(os.environ["PEER_FOLDER"])
