"""Games and ballots as checked arrays, before any rating. It uses ``matrix`` and ``graph``.

``Comparisons`` is what every rating is fitted to. ``tabular`` finds what the columns of a table mean.
"""
