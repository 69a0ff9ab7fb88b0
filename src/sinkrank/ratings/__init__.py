"""Paired comparisons, the methods that rate them, and the uncertainty of the result."""
