"""Rendering a standalone module."""
