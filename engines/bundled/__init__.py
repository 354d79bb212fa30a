"""The segmentation model that ships with thermwatch."""
