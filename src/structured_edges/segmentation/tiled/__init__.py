"""Objects and their table for images that are larger than memory, a tile at a time."""
