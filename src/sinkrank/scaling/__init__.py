"""Scaling rows and columns to given sums, and the measures of that problem. It uses ``linalg`` and ``graph``."""
