import sys
import warnings
import zlib

import numpy as np
import pytest
from datasets import load_matrix
from samples import contact_map, write_cool
from scipy import sparse

import sinkrank as sr
from sinkrank.io.contacts import columns
from sinkrank.reference import contacts as twin

COOLER_NAMES = {"ignore_diagonals": "ignore_diags", "min_entries": "min_nnz", "exclude": "blacklist"}
UNFILTERED = {"ignore_diagonals": 0, "min_entries": 0, "mad_max": 0}


@pytest.fixture(scope="module")
def genome():
    return contact_map(np.random.default_rng(3), [45, 30, 4])


@pytest.fixture(scope="module")
def cool(genome, tmp_path_factory):
    pytest.importorskip("cooler")
    return write_cool(tmp_path_factory.mktemp("maps") / "map.cool", *genome)


def by_cooler(path, **options):
    cooler = pytest.importorskip("cooler")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # from its median of a chromosome without contacts
        named = {COOLER_NAMES.get(name, name): value for name, value in options.items()}
        return cooler.balance_cooler(cooler.Cooler(str(path)), **named)[0]


def same(weights, expected, rel=1e-6):
    return weights == pytest.approx(expected, rel=rel, nan_ok=True)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"ignore_diagonals": 3, "min_entries": 25, "mad_max": 2},
        {"mad_max": 0, "exclude": [5, 60]},
        {"cis_only": True},
    ],
)
def test_cooler_keeps_the_same_bins_and_gives_the_same_weights(cool, options):
    before = cool.read_bytes()
    found = sr.balance_contacts(cool, **options)
    assert 0 < np.isnan(found.weights).sum() < 30
    assert same(found.weights, by_cooler(cool, **options), 1e-4)  # which is as far as cooler iterates
    assert cool.read_bytes() == before


def test_a_real_map_agrees_with_cooler(data):
    path = data / "matrices" / "hic_GM12878_2000kb.cool"
    assert same(sr.balance_contacts(path).weights, by_cooler(path, tol=1e-10))
    assert same(sr.balance_contacts(path, 0).weights, by_cooler(path, ignore_diagonals=0, tol=1e-10))
    assert np.isnan(sr.balance_contacts(path, cis_only=True).weights).sum() == 219  # as cooler 0.11 has it


def test_a_real_yeast_map_in_text_agrees_with_cooler(data, tmp_path):
    pytest.importorskip("cooler")
    path = data / "matrices" / "duan.SC.10000.raw_sub.matrix"
    copy = write_cool(tmp_path / "yeast.cool", load_matrix(path).toarray().astype(int), ["all"] * 349)
    assert same(sr.balance_contacts(path).weights, by_cooler(copy))


@pytest.mark.parametrize("cis_only", [False, True])
@pytest.mark.parametrize("diagonals", [0, 3])
def test_the_twin_agrees_and_each_total_is_one(genome, cis_only, diagonals):
    counts, chromosomes = genome
    found = sr.balance_contacts(counts, diagonals, cis_only=cis_only, chromosomes=chromosomes)
    assert same(found.weights, twin.balance_contacts(counts.tolist(), chromosomes, diagonals, cis_only=cis_only))
    used = counts * (abs(np.subtract.outer(*[np.arange(79)] * 2)) >= diagonals)
    used = used * (chromosomes[:, None] == chromosomes) if cis_only else used
    totals = found.weights * (used @ np.nan_to_num(found.weights))
    assert np.nanmax(abs(totals - 1)) <= found.residual + 1e-14 <= 1e-8
    assert found.coverage.tolist() == used.sum(axis=1).tolist()
    assert sorted(np.concatenate(list(found.dropped.values()))) == np.flatnonzero(np.isnan(found.weights)).tolist()


def test_the_form_of_the_map_does_not_show(genome, cool, tmp_path):
    cooler, (counts, chromosomes) = pytest.importorskip("cooler"), genome
    expected = sr.balance_contacts(cool).weights
    rounded = counts * (1 + 1e-12 * np.tri(79))
    for matrix in (np.float32(counts), np.triu(counts), sparse.coo_array(np.tril(counts)), rounded):
        assert same(sr.balance_contacts(matrix, chromosomes=chromosomes).weights, expected, 1e-12)
    assert same(sr.balance_contacts(cooler.Cooler(str(cool))).weights, expected, 0)
    square = write_cool(tmp_path / "square.cool", *genome, symmetric_upper=False, triucheck=False)
    assert same(sr.balance_contacts(square).weights, expected, 0)
    for scale, kind in ((0.25, "float32"), (0.01, "float64"), (10**10, "int64")):
        path = write_cool(tmp_path / f"{kind}.cool", counts * scale, chromosomes, dtypes={"count": kind})
        assert same(sr.balance_contacts(path).weights * scale**0.5, expected)


def test_the_number_of_threads_does_not_show(rng):
    counts, _ = contact_map(rng, [400, 300], trans=3)
    sr.set_threads(1)
    expected = sr.balance_contacts(counts).weights
    sr.set_threads(3)
    assert np.array_equal(sr.balance_contacts(counts).weights, expected, equal_nan=True)


def test_a_resolution_is_chosen_and_never_guessed(genome, cool, tmp_path):
    path, expected = tmp_path / "map.mcool", sr.balance_contacts(cool).weights
    write_cool(f"{path}::/resolutions/10000", *genome)
    assert same(sr.balance_contacts(path).weights, expected, 0)
    write_cool(f"{path}::/resolutions/5000", genome[0][:45, :45], genome[1][:45], 5000)
    assert same(sr.balance_contacts(path, resolution=10_000).weights, expected, 0)
    assert sr.balance_contacts(f"{path}::resolutions/5000").to_frame()["end"].tolist()[:2] == [5000, 10000]
    with pytest.raises(sr.InputError, match="resolutions 5000 and 10000; choose one"):
        sr.balance_contacts(path)
    with pytest.raises(sr.InputError, match="no map has a resolution of 20000; the file has 10000"):
        sr.balance_contacts(cool, resolution=20_000)


@pytest.mark.parametrize(("n_partners", "n_culprits"), [(1, 1), (2, 3), (40, 40), (40, 41)])
def test_bins_that_no_weights_could_balance_are_dropped_with_a_warning(n_partners, n_culprits):
    counts = np.zeros((50 + n_culprits,) * 2)
    counts[:50, :50] = counts[:n_partners, 50:] = 1
    with pytest.warns(UserWarning, match="bins? 50.* no weights could balance"):
        found = sr.balance_contacts(np.triu(counts), **UNFILTERED)
    assert found.dropped["no_solution"].tolist() == list(range(50, 50 + n_culprits))
    assert found.weights[:50] == pytest.approx(50**-0.5)


def test_weights_that_exist_are_found_however_far_they_must_move():
    counts = np.array([[1e12, 1, 0], [1, 1e-3, 1], [0, 1, 1e-9]])
    weights = sr.balance_contacts(counts, **UNFILTERED).weights
    assert weights * (counts @ weights) == pytest.approx(1, abs=1e-8)


def test_an_empty_bin_that_passes_the_filters_keeps_a_weight_as_in_cooler():
    assert sr.balance_contacts(np.diag([4, 4, 0]), **UNFILTERED).weights == pytest.approx([0.5] * 3)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([[1, 2], [3, 1]], {}, r"symmetric, or one triangle, but entry \(0, 1\) is 2 and \(1, 0\) is 3"),
        ([[1, np.nan], [np.nan, 1]], {}, r"source\[0, 1\] is nan"),
        (np.ones((2, 3)), {}, "square"),
        (np.zeros((0, 0)), {}, "no contacts"),
        (np.ones((5, 5)), {}, r"no bin is left to balance \(5 few_entries\)"),
        (np.ones((5, 5)), {"ignore_diagonals": 10**30}, "no bin is left"),
        (np.ones((3, 3)), {"cis_only": True}, "needs the chromosome of each bin"),
        (np.ones((3, 3)), {"chromosomes": [1, 2, 1]}, "those of 1 do not"),
        (np.ones((3, 3)), {"chromosomes": [1, 2]}, "3 bins, but 2 have a chromosome"),
        (np.ones((3, 3)), {"chromosomes": [1, 1, 2], "exclude": ["chr2"]}, "chromosomes are '1' and '2'"),
        (np.ones((3, 3)), {"exclude": [3]}, "numbered from 0 to 2"),
        (np.ones((3, 3)), {"resolution": 5}, "source is a matrix"),
        (np.ones((3, 3)), {"mad_max": -1}, "mad_max"),
        (np.ones((3, 3)), {"ignore_diagonals": 1.5}, "ignore_diagonals"),
    ],
)
def test_bad_input_is_named(source, options, message):
    with pytest.raises(sr.InputError, match=message):
        sr.balance_contacts(source, **options)


@pytest.mark.parametrize(
    ("dataset", "at", "value", "message"),
    [
        ("pixels/bin2_id", -1, 2**40, "out of order, repeated, or in bins"),
        ("pixels/bin2_id", 3, 0, "pixels of bin 0 are out of order"),
        ("pixels/bin2_id", -1, 0, "out of order|below the diagonal"),
        ("pixels/count", 0, -4, r"pixel \(0, 0\) is -4"),
        ("indexes/bin1_offset", 5, 10**9, "bin1_offset must rise"),
        ("indexes/chrom_offset", None, None, "not a complete cooler file"),
        ("pixels", None, None, "holds no map"),
    ],
)
def test_a_damaged_file_is_named(cool, tmp_path, dataset, at, value, message):
    (path := tmp_path / "damaged.cool").write_bytes(cool.read_bytes())
    with pytest.importorskip("h5py").File(path, "r+") as file:
        if at is None:
            del file[dataset]
        else:
            file[dataset][at] = value
    with pytest.raises(sr.InputError, match=f"damaged.cool: .*({message})"):
        sr.balance_contacts(path)


def test_other_files_and_a_missing_extra_are_named(cool, tmp_path, monkeypatch):
    for content, message in ((cool.read_bytes()[:3000], "cut short"), (b"", "not an HDF5"), (b"HIC\0", "hic2cool")):
        (path := tmp_path / "other.cool").write_bytes(content)
        with pytest.raises(sr.InputError, match=message):
            sr.balance_contacts(path)
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ImportError, match=r"needs h5py.*\[contacts\]"):
        sr.balance_contacts(cool)


@pytest.mark.parametrize("stored", ["u1", "<i2", "<i4", "<u4", "<i8", "<u8", ">i8", "<f4", "<f8"])
def test_a_column_is_read_as_hdf5_reads_it(rng, tmp_path, monkeypatch, stored):
    h5py = pytest.importorskip("h5py")
    monkeypatch.setattr(columns, "AT_ONCE", 250)
    monkeypatch.setattr(columns, "WORTH_A_THREAD", 400)
    sr.set_threads(2)
    values = np.concatenate([rng.integers(0, 2**bits, 400) for bits in (8, 16, 32, 40)] + [[-1, -(2**40), 5]])
    with h5py.File(tmp_path / "columns.h5", "w") as file:
        options = {"chunks": (100,), "compression": "gzip", "shuffle": True}
        whole = file.create_dataset("whole", data=values.astype(stored), **options)
        gaps = file.create_dataset("gaps", (300,), stored, fillvalue=7, **options)
        gaps[:100] = 1
        for dataset in (whole, gaps):
            for dtype in [np.float64] + [np.int32] * ("f" not in stored):
                assert np.array_equal(columns.read_column(dataset, dtype), dataset.astype(dtype)[:])
        for damaged in (zlib.compress(b"short"), whole.id.read_direct_chunk((0,))[1][:-4] + b"1234"):
            whole.id.write_direct_chunk((100,), damaged)
            with pytest.raises(zlib.error):
                columns.read_column(whole, np.float64)
