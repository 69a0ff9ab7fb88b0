"""Results as text, HTML, frames, CSV and JSON, in each of which a name stays text.

It reads the results that it is given, and imports their types only for annotations.
"""
