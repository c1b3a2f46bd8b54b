"""Families as users write them: parsing and validation."""
