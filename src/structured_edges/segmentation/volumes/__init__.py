"""Objects in 3D: basins joined by a learnt rule, or the objects of slices linked."""
