"""Potentials on a graph: Laplacian systems, and Newton's method. They may use ``linalg.elimination``."""
