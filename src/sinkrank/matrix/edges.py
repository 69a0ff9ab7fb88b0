"""Not written yet."""

EdgeList = NotImplemented
