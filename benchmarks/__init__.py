"""Timings of symgbic beside the code that a user would otherwise write."""
