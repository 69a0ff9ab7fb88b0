"""Not written yet."""

CycleRatio = max_cycle_ratio = min_cycle_ratio = NotImplemented
