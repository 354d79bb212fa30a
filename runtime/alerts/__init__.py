"""Turning observations into alerts, and delivering them."""

from .alert import Alert
from .book import AlertBook, contact_observations
from .link import SerialLink, sentences
from .settings import AlertSettings, SerialSettings
from .table import KINDS, Priority

__all__ = [
    "KINDS",
    "Alert",
    "AlertBook",
    "AlertSettings",
    "Priority",
    "SerialLink",
    "SerialSettings",
    "contact_observations",
    "sentences",
]
