"""Normalised pixels to channels, channels to planes, and the table of features that trees read from the planes."""
