"""The wires to other equipment: alerts go out in a protocol over a transport, and navigation comes in."""
