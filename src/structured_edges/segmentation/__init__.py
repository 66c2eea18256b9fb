"""Boundary and foreground maps to objects."""
