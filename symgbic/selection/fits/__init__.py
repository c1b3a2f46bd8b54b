"""EBIC for the regressions that statsmodels has fitted."""
