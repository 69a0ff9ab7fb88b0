import itertools
import pickle

import numpy as np
import pytest
from datasets import load_matrix
from scipy import sparse
from scipy.sparse import csgraph
from weighted_graphs import count_components, from_arcs

from sinkrank.errors import InputError, NotUniqueError
from sinkrank.graph.structure import _matching, components, properties
from sinkrank.graph.structure.components import strong_components
from sinkrank.graph.structure.matching import max_matching
from sinkrank.graph.structure.properties import dulmage_mendelsohn, find_obstacle
from sinkrank.matrix import Dense, validation
from sinkrank.matrix.machine import set_threads
from sinkrank.reference import components as plain_components
from sinkrank.reference import matching as plain_matching
from sinkrank.reference import structure as plain
from sinkrank.reference.components import arcs_of

TESTS = {
    "irreducible": "is_irreducible",
    "primitive": "is_primitive",
    "support": "has_support",
    "total_support": "has_total_support",
    "fully_indecomposable": "is_fully_indecomposable",
}


def both_forms(array):
    array = np.ascontiguousarray(array, float)
    return array, Dense(array).to_sparse()


def all_patterns(n_rows, n_cols):
    size = n_rows * n_cols
    return (np.arange(2**size)[:, None] >> np.arange(size) & 1).reshape(2**size, n_rows, n_cols).astype(float)


def random_patterns(rng, count, *, square=True):
    """Sizes on both sides of a word of bits, and densities on both sides of where things connect."""
    for _ in range(count):
        m, n = rng.choice([2, 5, 9, 30, 63, 64, 65, 140], 2)
        array = rng.random((m, m if square else n)) < rng.choice([0.7, 1.5, 2.5, 4, 9]) / m
        if rng.random() < 0.5:
            array |= np.eye(*array.shape, dtype=bool)[rng.permutation(m)]
        yield np.triu(array, -2)[:, rng.permutation(array.shape[1])] if rng.random() < 0.2 else array


def by_definition(stack):
    """Each property of each pattern, from powers, permutations and blocks of zeros."""
    n = stack.shape[1]
    permutations = np.eye(n)[list(itertools.permutations(range(n)))]
    fits = np.einsum("kij,pij->kp", stack, permutations) == n
    subsets = all_patterns(1, n)[1:, 0]
    is_large = subsets.sum(1)[:, None] + subsets.sum(1) >= n
    return {
        "irreducible": np.linalg.matrix_power(stack + np.eye(n), n).all((1, 2)),
        "primitive": np.linalg.matrix_power(stack, (n - 1) ** 2 + 1).all((1, 2)),
        "support": fits.any(1),
        "total_support": fits.any(1) & (np.einsum("kp,pij->kij", fits, permutations) >= stack).all((1, 2)),
        "fully_indecomposable": ~((subsets @ stack @ subsets.T == 0) & is_large).any((1, 2)),
    }


def check_matching(A, found):
    rows, cols = A.nonzero()
    assert np.isin(
        found.rows.astype(np.int64) * A.shape[1] + found.cols, rows.astype(np.int64) * A.shape[1] + cols
    ).all()
    assert (np.isin(rows, found.cover_rows) | np.isin(cols, found.cover_cols)).all()
    assert found.size == len(set(found.rows)) == len(set(found.cols)) == len(found.cover_rows) + len(found.cover_cols)


def check_components(A, found, count):
    rows, cols = A.nonzero()
    assert (found.labels[rows] <= found.labels[cols]).all()
    assert found.count == count
    assert np.array_equal(np.unique(found.labels), np.arange(count))


def check_block_form(array, form):
    ordered, (m, n) = array[form.row_order][:, form.col_order], array.shape
    assert (sorted(form.row_order), sorted(form.col_order)) == (list(range(m)), list(range(n)))
    assert ordered.diagonal(n - form.rank).all()
    blocks = []
    for k in range(form.count):
        (top, bottom), (left, right) = form.row_bounds[k : k + 2], form.col_bounds[k : k + 2]
        assert not ordered[bottom:, left:right].any()
        blocks.append((sorted(form.row_order[top:bottom]), sorted(form.col_order[left:right])))
    wide, squares, tall = plain.dulmage_mendelsohn(arcs_of(array.tolist()), n)
    assert sorted(blocks) == sorted(block for block in [wide, *squares, tall] if block != ([], []))
    assert form.coarse_row_bounds.tolist() == [0, len(wide[0]), m - len(tall[0]), m]
    assert form.coarse_col_bounds.tolist() == [0, len(wide[1]), n - len(tall[1]), n]


def check_obstacle(array, wanted, obstacle):
    n = len(array)
    if obstacle.classes is not None:
        rows, cols = array.nonzero()
        length = obstacle.classes.max() + 1
        assert length > 1
        assert ((obstacle.classes[rows] + 1) % length == obstacle.classes[cols]).all()
    elif obstacle.entries is not None:
        for i, j in obstacle.entries[:3]:
            assert array[i, j]
            assert not plain.has_support(arcs_of(np.delete(np.delete(array, i, 0), j, 1).tolist()))
        rest = array.copy()
        rest[tuple(obstacle.entries.T)] = 0
        assert properties.has_total_support(rest)
    else:
        block = array[np.ix_(obstacle.rows, obstacle.cols)]
        assert block.size
        assert not block.any()
        assert sum(block.shape) >= n + wanted.endswith("support")
        assert wanted != "irreducible" or not set(obstacle.rows) & set(obstacle.cols)


@pytest.mark.parametrize("n", [1, 2, 3, 4])
def test_every_square_pattern_against_the_definitions(n):
    stack = all_patterns(n, n)
    forms = list(zip(*map(both_forms, stack), strict=True))
    for wanted, expected in by_definition(stack).items():
        for form in forms:
            assert list(map(getattr(properties, TESTS[wanted]), form)) == expected.tolist(), wanted
        if n < 4:
            assert [getattr(plain, TESTS[wanted])(arcs_of(array)) for array in stack] == expected.tolist(), wanted


@pytest.mark.parametrize("shape", list(itertools.product(range(1, 5), repeat=2)))
def test_every_pattern_has_a_matching_as_large_as_its_cover(shape):
    stack = all_patterns(*shape)
    for form in zip(*map(both_forms, stack), strict=True):
        matched, covered, sizes = np.zeros_like(stack), np.zeros_like(stack), []
        for k, found in enumerate(map(max_matching, form)):
            matched[k, found.rows, found.cols] = covered[k, found.cover_rows] = covered[k, :, found.cover_cols] = 1
            sizes.append((found.size, len(found.cover_rows) + len(found.cover_cols)))
        assert ((matched <= stack) & (stack <= covered)).all()
        assert max(matched.sum(1).max(), matched.sum(2).max()) <= 1
        assert (sizes == matched.sum((1, 2))[:, None]).all()


@pytest.mark.parametrize("shape", [(0, 0), (0, 2), (2, 0), (1, 1), (1, 3), (3, 1), (2, 4), (4, 2), (3, 3)])
def test_block_form_of_every_small_pattern(shape):
    for array in all_patterns(*shape):
        for form in both_forms(array):
            check_block_form(array, dulmage_mendelsohn(form))


def test_random_rectangles_against_the_reference(rng):
    for array in random_patterns(rng, 120, square=False):
        size = len(plain_matching.max_matching(arcs_of(array.tolist()))[0])
        for form in both_forms(array):
            check_matching(array, found := max_matching(form))
            assert found.size == size
            check_block_form(array, dulmage_mendelsohn(form))


def test_properties_and_obstacles_against_the_reference(rng):
    for array in [*all_patterns(1, 1), *all_patterns(2, 2), *random_patterns(rng, 80)]:
        arcs = arcs_of(array.tolist())
        for form in both_forms(array):
            check_components(array, strong_components(form), max(plain_components.strong_components(arcs)) + 1)
        for wanted, name in TESTS.items():
            expected = getattr(plain, name)(arcs)
            for form in both_forms(array):
                obstacle = find_obstacle(form, wanted)
                assert getattr(properties, name)(form) is (obstacle is None) is expected
                if obstacle:
                    check_obstacle(array, wanted, obstacle)


@pytest.mark.parametrize("degree", [0.8, 1.3, 2, 2.7, 5, 12])
def test_large_random_patterns(rng, degree):
    n = 20_000
    rows, cols = rng.integers(n, size=(2, int(degree * n)))
    for ends in (cols, np.clip(rows + rng.integers(-40, 41, len(rows)), 0, n - 1)):
        A = from_arcs(n, rows, ends, np.ones(len(rows)))
        check_components(A, strong_components(A), count_components(n, rows, ends))
        check_matching(A, max_matching(A))


@pytest.mark.parametrize("n_rounds", [0, 1, 2])
@pytest.mark.parametrize("shape", [(3000, 3000), (3000, 2900), (2900, 3000)])
def test_hopcroft_and_karp_finish_what_pushes_leave(rng, shape, n_rounds):
    for degree, spread in itertools.product([2, 3, 6], [10, 3000]):
        rows = rng.integers(shape[0], size=degree * shape[0])
        cols = (rows + rng.integers(spread, size=len(rows))) % shape[1]
        A = sparse.csr_array((np.ones(len(rows)), (rng.permutation(shape[0])[rows], cols)), shape=shape)
        matrix = validation.pattern(A)
        mates, _ = _matching.match(matrix.indptr, matrix.indices, shape[1], n_rounds)
        matched = np.flatnonzero(mates >= 0)
        check_matching(A, proved := max_matching(A))
        assert A[matched, mates[matched]].all()
        assert len(set(mates[matched])) == len(matched) == proved.size


@pytest.mark.parametrize("offsets", [[0, 1], [0, 1, 5], [-1, 1]])
@pytest.mark.parametrize("n_cols", [4990, 5000, 5010])
def test_forced_pairs_in_any_order(rng, offsets, n_cols):
    band = sparse.csr_array(sparse.diags([1.0] * len(offsets), offsets, shape=(5000, n_cols)))
    A = band[rng.permutation(5000)][:, rng.permutation(n_cols)]
    check_matching(A, max_matching(A))


@pytest.mark.parametrize(("n", "degree"), [(40_000, 3), (40_000, 14), (9000, 60)])
@pytest.mark.parametrize("n_dead_ends", [0, 5])
def test_blocks_of_short_and_long_rows_in_any_order(rng, n, degree, n_dead_ends):
    tails = rng.integers(n_dead_ends, n, degree * n)
    arcs = sparse.csr_array((np.ones(degree * n), (tails, rng.integers(n, size=degree * n))), shape=(n, n))
    A = sparse.csr_array(arcs + sparse.eye(n))
    count = csgraph.connected_components(A, connection="strong")[0]
    check_components(A, strong_components(A), count)
    assert dulmage_mendelsohn(A).count == dulmage_mendelsohn(A[rng.permutation(n)]).count == count


@pytest.mark.parametrize("offsets", [[1, 70], [-1, -70], [0, 1, 70]])
def test_directed_grid_is_numbered_along_its_arcs(offsets):
    A = sparse.csr_array(sparse.diags([1.0] * len(offsets), offsets, shape=(4900, 4900)))
    check_components(A, strong_components(A), 4900)
    check_matching(A, max_matching(A))


@pytest.mark.parametrize("by_columns", [np.asfortranarray, sparse.csc_array])
def test_storage_by_columns(rng, by_columns):
    for density in np.linspace(0.1, 0.6, 40):
        array = 1.0 * (rng.random((7, 7)) < density)
        A = by_columns(array)
        check_components(array, strong_components(A), strong_components(array).count)
        for name in TESTS.values():
            assert getattr(properties, name)(A) is getattr(properties, name)(array)
    with pytest.raises(NotUniqueError) as caught:
        properties.period(by_columns(np.tri(2)))
    assert [nodes.tolist() for nodes in caught.value.components] == [[1], [0]]
    with pytest.raises(InputError, match=r"A\[0, 1\] is nan"):
        strong_components(by_columns(np.array([[1, np.nan], [1, 1]])))


@pytest.mark.parametrize("length", [1, 2, 6, 35, 70])
def test_period_of_a_graph_with_cyclic_classes(rng, length):
    n = 3 * length
    classes = np.arange(n) % length
    array = ((classes[:, None] + 1) % length == classes) & (rng.random((n, n)) < 0.5)
    array[np.arange(n), (np.arange(n) + 1) % n] = array[length - 1, 0] = True
    order = rng.permutation(n)
    array = array[order][:, order]
    assert plain_components.period(arcs_of(array)) == length
    for form in both_forms(array):
        assert properties.period(form) == length
        if length > 1:
            check_obstacle(array, "primitive", find_obstacle(form, "primitive"))


def test_period_without_a_cycle_or_with_several_components():
    assert properties.period([[0]]) == properties.period(np.empty((0, 0))) == 0
    with pytest.raises(NotUniqueError, match=r"2 strong components \(node 0; nodes 1 and 2\)") as caught:
        properties.period([[0, 1, 0], [0, 0, 1], [0, 1, 0]])
    assert [nodes.tolist() for nodes in caught.value.components] == [[0], [1, 2]]


def test_an_empty_matrix_has_every_property():
    for form in both_forms(np.empty((0, 0))):
        assert strong_components(form).members() == []
        assert max_matching(form).size == 0
        assert all(getattr(properties, name)(form) and not find_obstacle(form, key) for key, name in TESTS.items())


def test_pieces_and_cut_nodes_against_the_reference(rng):
    for array in random_patterns(rng, 60):
        arcs, matrix = arcs_of(array.tolist()), both_forms(array)[1]
        count, labels = components.connected_labels(matrix)
        assert labels.tolist() == plain_components.connected_components(arcs)
        assert count == len(components.members(labels))
        if len(array) <= 30:
            assert components.cut_nodes(matrix).tolist() == plain_components.cut_nodes(arcs)


def test_stewart_and_determinant_tests_agree_with_matching(rng):
    answers = set()
    for n in rng.integers(2, 9, 200):
        wins, losses = (np.triu(rng.random((n, n)) < share, 1) for share in (0.5, 0.2))
        array = wins | (np.triu(~wins, 1) | losses).T
        answers.add(answer := properties.is_fully_indecomposable(array))
        assert plain.stewart_test(arcs_of(array)) == answer
    assert answers == {True, False}
    with pytest.raises(ValueError, match="zero diagonal"):
        plain.stewart_test([[0, 1], [0, 1]])
    for array in all_patterns(3, 3):
        assert plain.determinant_test(arcs_of(array)) == properties.has_support(array)


def test_repeated_entries_tiny_entries_and_stored_zeros():
    assert strong_components(sparse.csr_array(([1, 1], [1, 1], [0, 2, 2]), shape=(2, 2))).count == 2
    assert strong_components(sparse.csr_array(([1, 0], [1, 0], [0, 1, 2]), shape=(2, 2))).count == 2
    assert strong_components([[0, 1], [1e-9, 0]]).count == strong_components([[0, -1], [5e-324, 0]]).count == 1


def test_cover_of_a_deficient_matrix():
    for form in both_forms([[1, 0, 0], [1, 0, 0], [1, 1, 1]]):
        found = pickle.loads(pickle.dumps(max_matching(form)))
        assert (found.size, found.cover_rows.tolist(), found.cover_cols.tolist()) == (2, [2], [0])


def test_layers_that_a_search_enters_and_cannot_leave():
    layers = sparse.kron(sparse.eye(500) + sparse.eye(500, k=1), np.ones((3, 3)))
    A = sparse.csr_array(sparse.vstack([layers, sparse.eye(1, 1500)]))
    for form in (A, A.toarray(), A[::-1]):
        check_matching(form, found := max_matching(form))
        assert found.size == 1500


def test_a_long_path_and_a_long_cycle_need_no_recursion():
    n = 10_000_000
    indptr, following = np.arange(n + 1, dtype=np.int32), np.roll(np.arange(n, dtype=np.int32), -1)
    assert properties.period(sparse.csr_array((np.ones(n), following, indptr), shape=(n, n))) == n
    path = sparse.csr_array((np.ones(n - 1), following[:-1], indptr.clip(max=n - 1)), shape=(n, n))
    assert np.array_equal(strong_components(path).labels, indptr[:-1])


@pytest.mark.parametrize("n", [1, 7, 64, 131])
def test_every_type_and_layout_gives_the_same_pattern(rng, simd, n):
    array = rng.integers(1, 9, (n, n)) * (rng.random((n, n)) < 2 / n)
    count = max(plain_components.strong_components(arcs_of(array))) + 1
    forms = [array.astype(kind, order) for kind in ("?", "i1", "u8", "f2", "f4", "f8", ">f8") for order in "CF"]
    forms += [array.tolist(), array.repeat(2, 1)[:, ::2], sparse.csc_array(array), sparse.coo_matrix(array)]
    for form in forms:
        check_components(array, strong_components(form), count)
        check_matching(array, max_matching(form))
    for kind in (np.float32, np.float64):
        check_components(
            array, components.components_of(Dense(np.where(array, 0, -np.inf).astype(kind), -np.inf)), count
        )


@pytest.mark.parametrize("col", [0, 40, 66])
def test_bad_input_is_named(simd, col):
    array = np.ones((67, 67))
    array[3, col] = np.nan
    for form in (array, np.asfortranarray(array), array.astype(np.float32), sparse.csc_array(array)):
        with pytest.raises(InputError, match=rf"A\[3, {col}\] is nan"):
            strong_components(form)
    with pytest.raises(InputError, match=r"square, but its shape is \(2, 3\)"):
        properties.has_support(np.ones((2, 3), order="F"))
    with pytest.raises(InputError, match="did you mean 'total_support'"):
        find_obstacle([[1]], "total support")


@pytest.mark.parametrize(
    ("name", "n_components", "rank", "n_blocks"),
    [
        ("494_bus.mtx", 1, 494, 1),
        ("adder_dcop_05.mtx", 6, 1813, 473),
        ("bayer10.mtx.gz", 1, 13436, 2545),
        ("bcspwr10.mtx", 1, 5300, 1),
        ("bcsstk13.mtx", 1, 2003, 1),
        ("bp_1200.mtx", 2, 822, 447),
        ("cluster.sm.tra", 1, 254, None),
        ("Courtois_matrix.csv", 1, 8, 1),
        ("cryg2500.mtx", 1, 2500, 1),
        ("duan.SC.10000.raw_sub.matrix", 7, 343, None),
        ("hic_GM12878_2000kb.mtx", 86, 1476, None),
        ("leader4_8.tra", 11815, 8305, None),
        ("nnc1374.mtx", 1, 1374, 57),
        ("olm1000.mtx", 1, 1000, 1),
        ("Pd.mtx", 7877, 8081, 7877),
        ("pores_1.mtx", 1, 30, 1),
        ("rajat19.mtx", 166, 1157, 734),
        ("s27.d", 41, None, None),
        ("s1423.d", 173, None, None),
        ("s5378.d", 1383, None, None),
        ("s38417.d", 5587, None, None),
        ("west0479.mtx", 2, 479, 166),
        ("wiki-Vote.txt", 5816, 2379, None),
    ],
)
def test_public_matrices(data, name, n_components, rank, n_blocks):
    A = load_matrix(data / "matrices" / name)
    for form in [A, A.toarray()] if A.shape[0] < 2000 else [A]:
        check_components(A, strong_components(form), n_components)
        check_matching(A, max_matching(form))
        blocks = dulmage_mendelsohn(form)
        assert rank in (None, blocks.rank)
        assert n_blocks in (None, blocks.count)
        assert properties.is_fully_indecomposable(form) == (n_blocks == 1)
        assert components.is_strongly_connected(validation.pattern(form)) == (n_components == 1)


@pytest.mark.parametrize("width", [1, 3, 12])
def test_thinned_bands_need_several_phases_of_searches(width):
    rng = np.random.default_rng(width)
    for _ in range(60):
        m, n = rng.integers(20, 400) + rng.integers(-5, 6, 2)
        A = (abs(np.arange(m)[:, None] - np.arange(n)) <= width) & (
            rng.random((m, n)) < rng.uniform(1, 3) / (width + 1)
        )
        check_matching(sparse.csr_array(A), max_matching(sparse.csr_array(A)))


@pytest.mark.parametrize("degree", [2, 5, 40])
@pytest.mark.parametrize("share", [0.01, 0.5, 1])
def test_components_of_graphs_whose_two_searches_run_side_by_side(rng, degree, share):
    """Only a share of the nodes can lie on cycles. The others lead to them, or are led to."""
    n = 200_000 // degree + 37
    tails, heads = rng.integers(n, size=(2, degree * n))
    is_inner = (abs(tails - n / 2) <= share * n / 2) & (abs(heads - n / 2) <= share * n / 2)
    tails, heads = np.where(is_inner, [tails, heads], np.sort([tails, heads], axis=0))
    A = sparse.coo_array((np.ones(len(tails)), (tails, heads)), shape=(n, n)).tocsr()
    found, (count, expected) = strong_components(A), csgraph.connected_components(A, connection="strong")
    assert found.count == count == len(np.unique(found.labels.astype(np.int64) * n + expected))
    assert (found.labels[tails] <= found.labels[heads]).all()
    set_threads(1)
    try:
        np.testing.assert_array_equal(strong_components(A).labels, found.labels)
    finally:
        set_threads(None)
