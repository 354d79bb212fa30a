"""Training the segmentation networks and fitting the hull model."""
