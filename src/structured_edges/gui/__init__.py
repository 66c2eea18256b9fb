"""The napari plugin: `session` holds the work, `layers` shows it in the viewer, and `widgets` are the controls.

The library is called as ``se.name``, which imports it on first use. That is inside a job, so a widget opens at once.
"""
