"""Raking a large survey, and balancing a contact map from its file."""

import tempfile
from pathlib import Path

import numpy as np
import scripts
from contest import Entry, Row
from samples import contact_map, survey, write_cool
from scipy import sparse

import sinkrank as sr
from sinkrank.reference import contacts, raking


class Raking(Row):
    name, target, tol, reference_scale = "mass-rake", 4, 1e-8, 0.002

    def __init__(self, rng, scale):
        import pandas as pd

        columns, self.targets = survey(rng, int(1_000_000 * scale))
        self.frame = pd.DataFrame(columns)

    def check(self, weights):
        for name, shares in self.targets.items():
            sums = self.frame.assign(weight=weights).groupby(name)["weight"].sum() / len(weights)
            assert max(abs(sums[level] / share - 1) for level, share in shares.items()) <= 2 * self.tol

    def ours(self):
        return Entry(lambda: sr.rake(self.frame, self.targets, tol=self.tol).weights)

    def reference(self):
        answers, targets = self.frame.to_numpy().tolist(), list(self.targets.values())
        return Entry(lambda: raking.rake(answers, targets, tol=self.tol), lambda found: np.array(found) * len(found))

    def script_bincount(self):
        def call():
            n, margins = len(self.frame), []
            for name, shares in self.targets.items():
                codes, levels = self.frame[name].factorize()
                margins.append((codes, n * np.array([shares[level] for level in levels])))
            weights, error = np.ones(n), 1
            while error > self.tol:
                error = 0
                for codes, wanted in margins:
                    factors = wanted / np.bincount(codes, weights)
                    weights *= factors[codes]
                    error = max(error, abs(factors - 1).max())
            return weights

        return Entry(call)


class ContactFile(Row):
    """Like a yeast map at 10 kb: 16 chromosomes, with contacts between most pairs of bins."""

    name, target, reference_scale = "mass-contacts", 30, 0.2

    def __init__(self, rng, scale):
        lengths = (rng.dirichlet(np.full(16, 5)) * 1200 * scale).round().astype(int) + 1
        self.counts, self.chromosomes = contact_map(rng, lengths, depth=5000, trans=4)
        self.folder = tempfile.TemporaryDirectory()
        self.path = str(write_cool(Path(self.folder.name) / "map.cool", self.counts, self.chromosomes))

    def check(self, weights):
        kept = np.nan_to_num(weights)
        upper = np.triu(self.counts, 2)
        assert 0.8 < np.isfinite(weights).mean() < 1
        assert abs((kept * ((upper + upper.T) @ kept))[kept > 0] - 1).max() < 1e-5

    def ours(self):
        return Entry(lambda: sr.balance_contacts(self.path).weights)

    def reference(self):
        counts = self.counts.tolist()
        return Entry(lambda: contacts.balance_contacts(counts, self.chromosomes), np.array)

    def peer_cooler(self):
        import cooler

        return Entry(lambda: cooler.balance_cooler(cooler.Cooler(self.path))[0])

    def script_anderson(self):
        import h5py

        def call():
            with h5py.File(self.path) as file:
                names = "pixels/count", "pixels/bin2_id", "indexes/bin1_offset", "indexes/chrom_offset"
                *arrays, offsets = (file[name][:] for name in names)
            upper = sparse.triu(sparse.csr_array(tuple(arrays), shape=(offsets[-1],) * 2, dtype=float), 2, "csr")
            A = upper + upper.T
            coverage = A.sum(axis=1)
            relative = np.concatenate([own / np.median(own[own > 0]) for own in np.split(coverage, offsets[1:-1])])
            logs = np.log(relative[relative > 0])
            cutoff = np.exp(np.median(logs) - 5 * np.median(abs(logs - np.median(logs))))
            kept = (np.diff(A.indptr) >= 10) & (relative >= cutoff)
            weights = np.full(len(kept), np.nan)
            weights[kept] = scripts.symmetric_anderson(A[kept][:, kept], 1e-8)[0]
            return weights

        return Entry(call)
