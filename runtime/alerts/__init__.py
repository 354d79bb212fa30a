"""The life cycle of alerts: from each frame's observations to raised, acknowledged, cleared and lost."""

from .alert import Alert, AlertList
from .manager import AlertManager, contact_observations
from .table import KINDS, Priority

__all__ = ["KINDS", "Alert", "AlertList", "AlertManager", "Priority", "contact_observations"]
