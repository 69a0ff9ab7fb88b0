"""Contact maps, as Hi-C measures them: one triangle in memory, the filters of bins, and the balancing weights."""

from sinkrank.scaling.contacts.balancing import balance_contacts
from sinkrank.scaling.contacts.result import ContactWeights

__all__ = ["ContactWeights", "balance_contacts"]
