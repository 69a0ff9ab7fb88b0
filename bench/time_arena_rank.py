"""Fit pickled games from standard input by arena-rank, and pickle the time and the answer to standard output."""

import pickle
import sys
import time

import numpy as np
import pandas as pd
from arena_rank.models.contextual_bradley_terry import ContextualBradleyTerry
from arena_rank.utils.data_utils import ContextualPairDataset


def timed_fit(frame, features, model):
    started = time.perf_counter()
    games = ContextualPairDataset.from_pandas(frame, features, reweighted=False, normalize_features=False)
    answer = model.compute_ratings_and_cis(games)
    variances = np.asarray(answer["variances"])  # waits for JAX to finish
    seconds, order = time.perf_counter() - started, np.argsort(answer["competitors"])
    levels, errors = np.asarray(model.params["ratings"])[order], np.sqrt(variances)[order] / model.alpha
    return seconds, np.append(levels, answer["coeffs"]).tolist(), errors.tolist()


if __name__ == "__main__":
    names, a, b, result, covariates = pickle.load(sys.stdin.buffer)
    names, winners = np.array(names, object), pd.Series(result).map({1.0: "model_a", 0.0: "model_b", 0.5: "tie"})
    styles = {f"style_{k}": column for k, column in enumerate(covariates)}
    frame = pd.DataFrame({"model_a": names[a], "model_b": names[b], "winner": winners, **styles})
    # Without its default ridge it fits the same model. The first run lets JAX compile.
    runs = [timed_fit(frame, list(styles), ContextualBradleyTerry(len(names), len(styles), reg=0.0)) for _ in range(2)]
    pickle.dump(min(runs), sys.stdout.buffer)
