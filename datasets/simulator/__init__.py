"""Seeded thermal scenes and sequences, with exact labels."""

from .passage import DEMO_FPS, DEMO_FRAME_COUNT, HullZone, demo_frames, passage
from .rendering import Scene
from .scenes import FIRST_TRAINING_SEED, simulate_scene
from .world import CLASSES, CRAFT_CLASSES

__all__ = [
    "CLASSES",
    "CRAFT_CLASSES",
    "DEMO_FPS",
    "DEMO_FRAME_COUNT",
    "FIRST_TRAINING_SEED",
    "HullZone",
    "Scene",
    "demo_frames",
    "passage",
    "simulate_scene",
]
