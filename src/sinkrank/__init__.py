"""Ratings from paired comparisons, and fast algorithms for nonnegative matrices."""

from sinkrank import _launch, axioms, plot  # noqa: F401
from sinkrank.data.comparisons import Comparisons
from sinkrank.data.condorcet import condorcet_loser, condorcet_winner
from sinkrank.data.groups import bridge_players, leagues
from sinkrank.errors import ConvergenceError, InputError, NoSolutionError, NotUniqueError, SinkrankError
from sinkrank.graph.assignment.linear_sum import Assignment, HungarianScaling, assignment, hungarian_scaling
from sinkrank.graph.cycles.cycle_mean import CycleMean, max_cycle_mean, min_cycle_mean
from sinkrank.graph.cycles.cycle_ratio import CycleRatio, max_cycle_ratio, min_cycle_ratio
from sinkrank.graph.cycles.max_balance import MaxBalance, max_balance
from sinkrank.graph.structure.components import Components, strong_components
from sinkrank.graph.structure.matching import Matching, max_matching
from sinkrank.graph.structure.properties import (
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
from sinkrank.io import MatrixFile, read, read_matrix
from sinkrank.markov.hitting import Hitting, hitting_probabilities, hitting_times
from sinkrank.markov.pagerank import PageRank, pagerank
from sinkrank.markov.stationary import Stationary, stationary, stationary_classes
from sinkrank.matrix import get_threads, set_threads
from sinkrank.matrix.edges import EdgeList
from sinkrank.ratings.compare import Comparison, compare
from sinkrank.ratings.dynamic.history import DatedRatings, History
from sinkrank.ratings.dynamic.track import Track, track
from sinkrank.ratings.dynamic.whole_history import whole_history
from sinkrank.ratings.evaluate import Evaluation, evaluate
from sinkrank.ratings.inference.intervals import Intervals
from sinkrank.ratings.rating import rate
from sinkrank.ratings.result import Ratings
from sinkrank.report.page import to_html
from sinkrank.scaling.balance import Balance, balance
from sinkrank.scaling.contacts import ContactWeights, balance_contacts
from sinkrank.scaling.measures import contraction_ratio, hilbert_distance, kl_divergence, permanent_bounds
from sinkrank.scaling.raking import RakedTable, RakedWeights, rake
from sinkrank.scaling.transport.clouds import PointClouds
from sinkrank.scaling.transport.plans import Transport
from sinkrank.scaling.transport.problem import Divergence, sinkhorn_divergence, transport
from sinkrank.spectral.perron import perron, spectral_radius
from sinkrank.spectral.problem import Perron

__version__ = "0.2.0"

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
