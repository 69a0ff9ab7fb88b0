"""Not written yet."""

Hitting = hitting_probabilities = hitting_times = NotImplemented
