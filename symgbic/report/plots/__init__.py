"""Plots. Each function draws on matplotlib axes and returns them."""
