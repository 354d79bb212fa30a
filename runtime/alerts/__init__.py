"""Turning observations into alerts, and delivering them."""
