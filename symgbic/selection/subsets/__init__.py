"""Ranking subsets of regressors by EBIC, EBIC* or BIC."""
