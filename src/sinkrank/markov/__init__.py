"""The long run of Markov chains. It uses ``linalg`` and ``graph``."""
