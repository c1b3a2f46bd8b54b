"""Seeded draws from any family and its conjugate prior, from a built module alone."""
