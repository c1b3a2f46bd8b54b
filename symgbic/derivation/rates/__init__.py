"""The error rates of Chakrabarti and Ghosh's Theorem 1, from A alone."""
