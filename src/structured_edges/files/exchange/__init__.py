"""Tables, outlines and lines, in the formats of spreadsheets, ImageJ and QuPath."""
