"""From boundary and foreground maps to objects."""
