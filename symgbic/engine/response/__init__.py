"""From θ to the scale of y."""
