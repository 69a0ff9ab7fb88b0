"""What is proved about each method: table 1 of González-Díaz, Hendrickx and Lohmann, with more methods."""

from collections.abc import Iterable, Iterator, Mapping

from sinkrank.errors import check_choice

COLUMNS = ("ANO", "HOM", "SYM", "FP", "OP", "INV", "NRL", "SCC", "HTV", "IIM", "PRB", "NNRB", "BPI", "SCM", "L-SOL")

# Each method violates whatever its line leaves out. A star marks an axiom that needs more than two players.
_SATISFIED = {
    "sinkhorn": "ANO HOM SYM INV NRL",
    "sinkhorn_add_one": "ANO SYM INV",
    "keener": "ANO HOM FP",
    "keener_add_one": "ANO FP",
    "bradley_terry": "ANO HOM SYM FP INV SCC HTV NNRB BPI SCM",
    "score": "ANO HOM SYM FP OP INV SCC HTV IIM PRB NNRB L-SOL",
    "net_score": "ANO HOM SYM FP OP INV SCC HTV IIM PRB NNRB L-SOL",
    "neustadtl": "ANO HOM SYM L-SOL",
    "fair_bets": "ANO HOM SYM FP NRL NNRB BPI L-SOL",
    "least_squares": "ANO HOM SYM FP INV SCC HTV NNRB BPI L-SOL",
    "buchholz": "ANO HOM SYM INV SCC* HTV* L-SOL",
    "recursive_performance": "ANO HOM SYM FP INV SCC HTV L-SOL",
    "recursive_buchholz": "ANO HOM SYM FP INV SCC HTV NNRB BPI L-SOL",
    "row_sum": "ANO HOM SYM FP INV SCC HTV PRB NNRB SCM L-SOL",
}
METHODS = tuple(_SATISFIED)


class Table(Mapping[str, dict[str, bool]]):
    """``table[method][axiom]`` says whether the method satisfies the axiom. It prints as a grid.

    Examples
    --------
    >>> table()["keener"]["INV"]
    False
    """

    def __getitem__(self, method: str) -> dict[str, bool]:
        satisfied = _SATISFIED[method].replace("*", "").split()
        return {axiom: axiom in satisfied for axiom in COLUMNS}

    def __iter__(self) -> Iterator[str]:
        return iter(METHODS)

    def __len__(self) -> int:
        return len(METHODS)

    def __repr__(self) -> str:
        rows = [("", list(COLUMNS))]
        for method, line in _SATISFIED.items():
            marks = {word.rstrip("*"): "yes*" if "*" in word else "yes" for word in line.split()}
            rows.append((method, [marks.get(axiom, "-") for axiom in COLUMNS]))
        width = max(map(len, METHODS))
        lines = [f"{name:{width}} {' '.join(f'{cell:4}' for cell in cells)}".rstrip() for name, cells in rows]
        return "\n".join([*lines, "* with more than two players"])


def table() -> Table:
    """Return which methods satisfy which axioms, on irreducible data, with no prior and the default ``epsilon``.

    Returns
    -------
    Table

    Notes
    -----
    The entries are proved results, so nothing is computed.

    References
    ----------
    González-Díaz, Hendrickx and Lohmann, "Paired comparisons analysis: an axiomatic approach to ranking methods"
    (2013), table 1.

    Examples
    --------
    >>> [axiom for axiom, holds in table()["sinkhorn"].items() if holds]
    ['ANO', 'HOM', 'SYM', 'INV', 'NRL']
    """
    return Table()


def methods_with(*axioms: str, without: str | Iterable[str] = ()) -> tuple[str, ...]:
    """Return the methods that have some properties and lack others, according to ``table``.

    Parameters
    ----------
    *axioms : str
        The axioms that a method must satisfy.
    without : str or iterable of str
        The axioms that it must violate.

    Returns
    -------
    tuple of str

    Raises
    ------
    InputError
        If an axiom is not in the table.

    Notes
    -----
    It only looks the answer up.

    Examples
    --------
    >>> methods_with("PRB", without="IIM")
    ('row_sum',)
    """
    wanted = [(axiom, True) for axiom in axioms]
    unwanted = without if isinstance(without, Iterable) and not isinstance(without, str) else [without]
    wanted += [(axiom, False) for axiom in unwanted]
    for axiom, _ in wanted:
        check_choice("axiom", axiom, COLUMNS)
    return tuple(method for method, row in table().items() if all(row[axiom] == holds for axiom, holds in wanted))
