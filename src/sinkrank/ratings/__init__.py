"""``rate``, the ``Ratings`` that it returns, and the calls that weigh methods against each other.

``models`` has the methods, ``priors`` rates those whom the games alone cannot, and ``inference`` gives intervals.
They use ``data`` and the solvers, and leave the layout of tables to ``report``.
"""
