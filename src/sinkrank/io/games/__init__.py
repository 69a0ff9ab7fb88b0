"""Files of results: tables, PGN and ballots. ``reading`` chooses the reader."""
