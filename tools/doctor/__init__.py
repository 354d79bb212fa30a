"""Checking that this machine can keep watch."""

from typing import Literal

import msgspec


class Finding(msgspec.Struct, frozen=True):
    subject: str
    status: Literal["ok", "absent", "warning", "failed"]
    detail: str
    figures: dict[str, float] = {}
