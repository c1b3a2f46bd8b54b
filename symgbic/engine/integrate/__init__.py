"""Peaks, and the rules that integrate around them."""
