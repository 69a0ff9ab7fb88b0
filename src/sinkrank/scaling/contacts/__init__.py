"""Not written yet."""

ContactWeights = balance_contacts = NotImplemented
