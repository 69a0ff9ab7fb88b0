"""Generated surveys and contact maps."""

import numpy as np
from scipy import sparse


def survey(rng, n, sizes=(2, 6, 4, 9, 5), skew=0.3):
    """Columns of correlated answers as text, and shares for them that the sample misses by about ``skew`` in logs."""
    trait, columns, targets = rng.normal(size=n), {}, {}
    for k, size in enumerate(sizes):
        leaning = trait * rng.uniform(0.3, 0.8) + rng.normal(size=n)
        codes = np.quantile(leaning, np.arange(1, size) / size).searchsorted(leaning)
        levels = np.array([f"answer {level + 1}" for level in range(size)])
        shares = rng.lognormal(0, skew, size)
        columns[f"q{k}"], targets[f"q{k}"] = (
            levels[codes],
            dict(zip(levels.tolist(), shares / shares.sum(), strict=True)),
        )
    return columns, targets


def contact_map(rng, lengths, depth=200.0, trans=0.5):
    """Symmetric counts that decay with distance, with some poor and some empty bins; and each bin's chromosome."""
    chromosomes = np.repeat([f"chr{k + 1}" for k in range(len(lengths))], lengths)
    n = len(chromosomes)
    bias = rng.lognormal(0, 0.3, n) * rng.choice([1, 0.02, 0], n, p=[0.92, 0.05, 0.03])
    distance = abs(np.arange(n)[:, None] - np.arange(n))
    expected = trans + (chromosomes[:, None] == chromosomes) * depth / (1 + distance)
    upper = np.triu(rng.poisson(expected * np.outer(bias, bias)))
    return upper + np.triu(upper, 1).T, chromosomes


def write_cool(uri, counts, chromosomes, size=10_000, **options):
    """Write a map with cooler itself."""
    import cooler
    import pandas as pd

    bins = pd.DataFrame({"chrom": chromosomes})
    bins["start"] = size * bins.groupby("chrom").cumcount()
    bins["end"] = bins["start"] + size
    stored = sparse.coo_array(np.triu(counts) if options.get("symmetric_upper", True) else counts)
    pixels = pd.DataFrame({"bin1_id": stored.row, "bin2_id": stored.col, "count": stored.data})
    cooler.create_cooler(str(uri), bins, pixels, mode="a", **options)
    return uri
