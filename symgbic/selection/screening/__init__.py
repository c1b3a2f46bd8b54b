"""Which binary variables differ between two treatments: section 3.2(b) of the paper."""
