"""Raking: tables and survey weights that meet given margins. Both become one problem on a list of cells."""

from sinkrank.scaling.raking.raking import rake
from sinkrank.scaling.raking.result import RakedTable, RakedWeights

__all__ = ["RakedTable", "RakedWeights", "rake"]
