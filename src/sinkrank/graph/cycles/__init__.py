"""Best cycles and max-balancing. They may use ``graph.structure``."""
