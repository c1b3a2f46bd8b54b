"""An exponential family and its conjugate prior."""
