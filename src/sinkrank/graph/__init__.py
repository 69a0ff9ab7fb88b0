"""Algorithms on the pattern or the weights of a matrix, each with a certificate."""
