"""Unknown quantities that all groups share."""
