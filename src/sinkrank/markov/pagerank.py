"""Not written yet."""

PageRank = pagerank = NotImplemented
