"""Ratings that change with time. They may use ``ratings`` and its models.

``track`` runs one of the ``trackers`` along a ``timeline``, with parameters found by ``tuning``. ``whole_history`` uses
hindsight. Both give a ``History``.
"""
