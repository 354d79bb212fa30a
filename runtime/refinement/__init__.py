"""Edge-sensitive superpixels (ESSG) and the mask refinement built on them."""
