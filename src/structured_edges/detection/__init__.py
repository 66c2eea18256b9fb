"""From an image and a forest to edge maps."""
