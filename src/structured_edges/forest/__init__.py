"""The trained model: its trees, its two kinds of leaf, and its file."""
