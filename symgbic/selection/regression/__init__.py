"""Nested regressions fitted in many groups: section 3.2(a) of the paper."""
