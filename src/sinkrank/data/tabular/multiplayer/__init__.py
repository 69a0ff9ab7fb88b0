"""Tables with more than two players to a game: ``teams``, and the events that ``event_layout`` finds for ``events``."""
