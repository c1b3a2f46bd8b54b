"""Certified bounds on the error of the first stage. docs/bound.md has the proof."""
