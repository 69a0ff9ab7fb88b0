"""The Newton fit that the likelihood models share.

An observation is a signed sum of levels and effects (``design``) with an outcome that follows a law (``laws``,
``draws``), or else a ranking (``rankings``). ``objective`` adds them up, and ``fit`` finds the maximum.
"""
