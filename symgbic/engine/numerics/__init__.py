"""Special functions, interpolation, regions and compressed sums."""
