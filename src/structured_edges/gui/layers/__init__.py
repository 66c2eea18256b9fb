"""Keeps napari's layers and the session in step."""
