"""Defaults that the command line shows without importing the builder."""

# A 4 GB Orin Nano shares its memory between the system, the builder and the GPU.
DEFAULT_WORKSPACE_MIB = 512
