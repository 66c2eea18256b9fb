"""Normalised pixels to feature planes, and the table of features that trees read from those."""
