"""Every axiom and paradox: its name, its judge, the recipes for its premise, and the default length of its search."""

from collections.abc import Callable
from types import MappingProxyType
from typing import NamedTuple

from sinkrank.axioms import definitions as axiom
from sinkrank.axioms import paradoxes as paradox
from sinkrank.axioms import recipes
from sinkrank.axioms.ranking import Finding
from sinkrank.errors import InputError, check_choice


class Entry(NamedTuple):
    title: str
    judge: Callable[..., Finding]
    recipes: tuple[recipes.Recipe, ...]
    trials: int = 1000


_AXIOMS = {
    "ANO": Entry("anonymity", axiom.anonymity, recipes.ANY),
    "HOM": Entry("homogeneity", axiom.homogeneity, recipes.SCALED),
    "SYM": Entry("symmetry", axiom.symmetry, recipes.SYMMETRIC),
    "FP": Entry("flatness preservation", axiom.flatness_preservation, recipes.TWO_FLAT),
    "OP": Entry("order preservation", axiom.order_preservation, recipes.TWO_IN_PROPORTION),
    "INV": Entry("inversion", axiom.inversion, recipes.ANY),
    "NRL": Entry("negative response to losses", axiom.negative_response_to_losses, recipes.MULTIPLIED_LOSSES),
    "SCC": Entry("score consistency", axiom.score_consistency, recipes.ROUND_ROBIN),
    "HTV": Entry("homogeneous treatment of victories", axiom.homogeneous_treatment_of_victories, recipes.SAME_SCHEDULE),
    "IIM": Entry("independence of irrelevant matches", axiom.independence_of_irrelevant_matches, recipes.OTHER_RESULTS),
    "PRB": Entry("positive responsiveness to beating", axiom.positive_responsiveness, recipes.LOSSES_TO_WINS),
    "NNRB": Entry("nonnegative responsiveness to beating", axiom.nonnegative_responsiveness, recipes.LOSSES_TO_WINS),
    "BPI": Entry("bridge player independence", axiom.bridge_player_independence, recipes.BRIDGED),
    "SCM": Entry("self-consistent monotonicity", axiom.self_consistent_monotonicity, recipes.TWINS),
}
_PARADOXES = {
    "favourite_betrayal": Entry("betraying a favourite pays", paradox.favourite_betrayal, recipes.ELECTION, 200),
    "dark_horse": Entry("tactical votes elect the worst candidate", paradox.dark_horse, recipes.OUTSIDER),
    "condorcet_winner": Entry("the Condorcet winner does not win", paradox.condorcet_winner, recipes.ELECTION),
    "condorcet_loser": Entry("the Condorcet loser wins", paradox.condorcet_loser, recipes.ELECTION),
    "no_show": Entry("voting backfires", paradox.no_show, recipes.LATECOMERS, 2500),
    "add_top": Entry("first-place votes unseat the winner", paradox.add_top, recipes.LATECOMERS, 2500),
    "add_top_rating": Entry("first-place votes lower a rating", paradox.add_top_rating, recipes.LATECOMERS),
    "clones": Entry("cloning a candidate changes the winner", paradox.clones, recipes.ELECTION, 200),
    "monotonicity": Entry("a better result lowers a rating", paradox.monotonicity, recipes.ELECTION, 200),
    "reversal_symmetry": Entry("reversed ballots do not reverse the order", axiom.inversion, recipes.ELECTION),
}
_ENTRIES = _AXIOMS | _PARADOXES

AXIOMS = MappingProxyType({name: entry.title for name, entry in _AXIOMS.items()})
PARADOXES = MappingProxyType({name: entry.title for name, entry in _PARADOXES.items()})


def look_up(name: str) -> Entry:
    if isinstance(name, str) and name == "L-SOL":
        raise InputError("L-SOL is about how ratings are computed, which no instance can refute; see table()")
    check_choice("axiom", name, _ENTRIES)
    return _ENTRIES[name]
