"""Whether a row was played: the ``phrases`` that say so, the ``remarks`` in its cells, and the ``unplayed`` rows."""
