"""Balancing, Perron vectors and Markov chains, and the solvers that they share with the ratings."""
