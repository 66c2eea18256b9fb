"""The napari plugin. Its modules import the compiled core only inside jobs, so that opening a widget is instant."""
