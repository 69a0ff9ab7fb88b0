"""Not written yet."""

RakedTable = RakedWeights = rake = NotImplemented
