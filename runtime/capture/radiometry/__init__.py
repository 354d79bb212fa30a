"""From counts to temperatures: non-uniformity correction (NUC), scales and Planck curves."""
