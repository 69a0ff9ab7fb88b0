"""Sparse and dense Gaussian elimination without subtraction, for Laplacians and Markov chains."""
