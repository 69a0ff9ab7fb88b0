"""From the columns of a frame or a file to games: what the header means, and what the cells say.

``options`` describes the columns, ``headings`` has the words for them, and ``reading`` tells the kinds of table apart.
Games, teams and events then take the same steps. A ``layout`` gives each column a role, and ``gathering`` collects the
cells as ``rows``. Those are judged by ``games``, with ``status`` and ``verdicts``, or by ``multiplayer.events``. Last,
``players`` settles the names, and ``carried`` the dates and labels. Each row becomes a game, or is counted as left out,
or raises an error.
"""
