"""Painted labels to what they say about each pixel."""
