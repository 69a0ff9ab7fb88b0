"""Tables with more than two players to a game: teams, races and rankings."""
