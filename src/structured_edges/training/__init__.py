"""From annotated images to the arrays of a forest."""
