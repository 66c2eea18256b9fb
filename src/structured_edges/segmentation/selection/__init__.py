"""Objects chosen among the nodes of a merge tree, by a scorer that knows what the painted objects are like."""
