"""From the columns of a frame or a file to games: what the header means, and what the cells say.

``options`` describes the columns, ``layout`` finds them in a header, ``rows`` gathers their cells, and ``games``
judges the rows, with ``unplayed``, ``teams``, ``verdicts`` and ``players``. Each row becomes a game, or is counted as
left out, or raises an error.
"""
