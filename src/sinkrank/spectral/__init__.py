"""Perron roots and vectors of nonnegative matrices. They use ``linalg`` and ``graph``."""
