"""Algorithms on the graph of a matrix, each with a certificate. They use only ``matrix``.

``structure`` depends on the positions of the entries alone, and ``assignment`` and ``cycles`` on their weights too.
The adjacency lists and the heap that their kernels share are here.
"""
