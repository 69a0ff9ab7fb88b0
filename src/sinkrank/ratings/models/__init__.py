"""The rating methods. Each is a ``Model``, and ``table`` lists them. They may use ``ratings.priors``."""
