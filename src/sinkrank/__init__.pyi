# The public names. lazy_loader reads this file, and needs the imports to be relative.

from . import axioms, plot
from .data.comparisons import Comparisons
from .data.condorcet import condorcet_loser, condorcet_winner
from .data.groups import bridge_players, leagues
from .errors import ConvergenceError, InputError, NoSolutionError, NotUniqueError, SinkrankError
from .graph.assignment.linear_sum import Assignment, HungarianScaling, assignment, hungarian_scaling
from .graph.cycles.cycle_mean import CycleMean, max_cycle_mean, min_cycle_mean
from .graph.cycles.cycle_ratio import CycleRatio, max_cycle_ratio, min_cycle_ratio
from .graph.cycles.max_balance import MaxBalance, max_balance
from .graph.structure.components import Components, strong_components
from .graph.structure.matching import Matching, max_matching
from .graph.structure.properties import (
    BlockForm,
    Obstacle,
    dulmage_mendelsohn,
    find_obstacle,
    has_support,
    has_total_support,
    is_fully_indecomposable,
    is_irreducible,
    is_primitive,
    period,
)
from .io import MatrixFile, read, read_matrix
from .markov.hitting import Hitting, hitting_probabilities, hitting_times
from .markov.pagerank import PageRank, pagerank
from .markov.stationary import Stationary, stationary, stationary_classes
from .matrix import get_threads, set_threads
from .matrix.edges import EdgeList
from .ratings.compare import Comparison, compare
from .ratings.dynamic.history import DatedRatings, History
from .ratings.dynamic.track import Track, track
from .ratings.dynamic.whole_history import whole_history
from .ratings.evaluate import Evaluation, evaluate
from .ratings.inference.intervals import Intervals
from .ratings.rating import rate
from .ratings.result import Ratings
from .report.page import to_html
from .scaling.balance import Balance, balance
from .scaling.contacts import ContactWeights, balance_contacts
from .scaling.measures import contraction_ratio, hilbert_distance, kl_divergence, permanent_bounds
from .scaling.raking import RakedTable, RakedWeights, rake
from .scaling.transport.clouds import PointClouds
from .scaling.transport.plans import Transport
from .scaling.transport.problem import Divergence, sinkhorn_divergence, transport
from .spectral.perron import perron, spectral_radius
from .spectral.problem import Perron

__version__: str

__all__ = [
    "Assignment",
    "Balance",
    "BlockForm",
    "Comparison",
    "Comparisons",
    "Components",
    "ContactWeights",
    "ConvergenceError",
    "CycleMean",
    "CycleRatio",
    "DatedRatings",
    "Divergence",
    "EdgeList",
    "Evaluation",
    "History",
    "Hitting",
    "HungarianScaling",
    "InputError",
    "Intervals",
    "Matching",
    "MatrixFile",
    "MaxBalance",
    "NoSolutionError",
    "NotUniqueError",
    "Obstacle",
    "PageRank",
    "Perron",
    "PointClouds",
    "RakedTable",
    "RakedWeights",
    "Ratings",
    "SinkrankError",
    "Stationary",
    "Track",
    "Transport",
    "assignment",
    "axioms",
    "balance",
    "balance_contacts",
    "bridge_players",
    "compare",
    "condorcet_loser",
    "condorcet_winner",
    "contraction_ratio",
    "dulmage_mendelsohn",
    "evaluate",
    "find_obstacle",
    "get_threads",
    "has_support",
    "has_total_support",
    "hilbert_distance",
    "hitting_probabilities",
    "hitting_times",
    "hungarian_scaling",
    "is_fully_indecomposable",
    "is_irreducible",
    "is_primitive",
    "kl_divergence",
    "leagues",
    "max_balance",
    "max_cycle_mean",
    "max_cycle_ratio",
    "max_matching",
    "min_cycle_mean",
    "min_cycle_ratio",
    "pagerank",
    "period",
    "permanent_bounds",
    "perron",
    "plot",
    "rake",
    "rate",
    "read",
    "read_matrix",
    "set_threads",
    "sinkhorn_divergence",
    "spectral_radius",
    "stationary",
    "stationary_classes",
    "strong_components",
    "to_html",
    "track",
    "transport",
    "whole_history",
]
