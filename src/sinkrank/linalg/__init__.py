"""The numerical methods that the solvers share. They use only ``matrix``, and know nothing of the problems.

``iteration`` finds fixed points and eigenvectors, ``elimination`` solves without subtracting, and ``laplacian`` solves
for potentials on a graph, by either of those and by Newton's method.
"""
