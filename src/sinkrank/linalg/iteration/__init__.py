"""Fixed-point iteration with Anderson mixing and a bound on its error, and Arnoldi's method."""
