"""Products of a dense or sparse matrix with vectors, and the copies that make many of them quicker."""
