"""EBIC, and the fit of a likelihood that the user wrote."""
