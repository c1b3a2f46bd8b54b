"""A module for each format, whose `render` turns a Document into text."""
