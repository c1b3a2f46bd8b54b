"""Certified bounds on the error of the first stage. docs/rates.md has the proof."""
