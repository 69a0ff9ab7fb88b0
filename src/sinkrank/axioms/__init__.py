"""Axioms of ranking methods and voting paradoxes: look one up, check it on your data, or search for a violation.

>>> find_violation("keener", "SYM", seed=0).recheck()
True
>>> methods_with("BPI", "SCM")
('bradley_terry',)
"""

from sinkrank.axioms.catalogue import AXIOMS, PARADOXES
from sinkrank.axioms.searching import Search, find_violation, search
from sinkrank.axioms.statuses import Table, methods_with, table
from sinkrank.axioms.witness import Witness, check

__all__ = [
    "AXIOMS",
    "PARADOXES",
    "Search",
    "Table",
    "Witness",
    "check",
    "find_violation",
    "methods_with",
    "search",
    "table",
]
