"""Arrays of any layout and brightness to normalised pixels, a window at a time."""
