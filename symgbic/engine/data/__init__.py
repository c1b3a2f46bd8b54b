"""From rows to their summary."""
