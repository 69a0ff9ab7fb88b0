"""Ratings from paired comparisons, and fast algorithms for nonnegative matrices."""
