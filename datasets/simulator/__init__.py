"""Seeded thermal scenes and sequences, with exact labels."""
