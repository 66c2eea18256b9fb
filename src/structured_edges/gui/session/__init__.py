"""The work in one viewer, and all that can be done to it. Nothing here knows Qt or napari."""
