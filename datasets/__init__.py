"""Labelled sets, the scene simulator, and scoring a model on them."""
