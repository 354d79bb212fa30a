"""Live sources: USB cameras and network streams."""
