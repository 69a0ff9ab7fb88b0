"""From the columns of a frame or a file to games: what the header means, and what the cells say.

``options`` describes the columns, and ``reading`` tells the kinds of table apart. For a list of games, ``layout`` finds
the columns in a header, ``gathering`` collects their cells as ``rows``, and ``games`` judges those, with ``status``,
``verdicts`` and ``players``. Each row becomes a game, or is counted as left out, or raises an error.
"""
