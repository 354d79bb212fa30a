"""Footage on disk: pictures, stacks, video, folders and our own recordings."""
