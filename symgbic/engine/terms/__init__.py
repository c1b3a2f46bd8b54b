"""Factors and covariates that shift the centre of each group's prior."""
