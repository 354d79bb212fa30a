"""Option types that several commands share."""

import re

import click

_SIDES_PX = range(16, 4097)


def size_wh(text: str) -> tuple[int, int]:
    """For click's `type=`: "640x512" -> (640, 512)."""
    sides = re.fullmatch(r"\s*(\d{1,5})\s*[xX×]\s*(\d{1,5})\s*", text)
    if not sides or not all(int(side) in _SIDES_PX for side in sides.groups()):
        raise click.BadParameter(f"'{text}' is not a size such as 640x512, with sides of 16 to 4096 pixels.")
    return int(sides[1]), int(sides[2])
