"""A whole run: its cameras, their one port and journal, and the supervision of them all."""

from .supervisor import Watch

__all__ = ["Watch"]
