"""The linear assignment problem and its duals. It may use ``graph.structure``."""
