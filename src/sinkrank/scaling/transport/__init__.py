"""Entropic optimal transport, on the solver that ``balance`` shares (``scaling.entropic``).

``problem`` has the public functions, ``clouds`` the costs between points, ``coarse`` a start for those, and ``plans``
the result.
"""
