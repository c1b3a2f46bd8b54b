"""Hyperpriors."""
