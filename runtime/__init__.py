"""The live chain, from a camera's frames to alerts."""
