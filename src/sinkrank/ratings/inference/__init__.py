"""Standard errors and intervals for any fitted ``Model``, by formula or by the bootstrap."""
