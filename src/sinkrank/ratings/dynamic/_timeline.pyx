"""The arrays of one pass along a timeline, as the trackers' kernels take them."""

import numpy as np


cdef class Pass:
    """A kernel changes ``skills`` and fills ``log_odds`` and, unless it is None, ``trace``. There is a game."""

    def __init__(self, timeline, double[:, ::1] skills, double[::1] log_odds, double[:, :, ::1] trace):
        cdef const int64_t[::1] starts = timeline.starts
        cdef const int32_t[:, ::1] nodes = timeline.nodes
        cdef const int32_t[::1] kinds = timeline.kinds
        cdef const double[::1] dates = timeline.dates, signs = timeline.signs, results = timeline.results
        cdef const double[::1] weights = timeline.weights, repeats = timeline.repeats, margins = timeline.margins
        self.arrays = timeline, skills, log_odds, trace
        self.games = Games(
            dates.shape[0], nodes.shape[0], nodes.shape[1], &starts[0], &dates[0], &nodes[0, 0], &signs[0], &kinds[0],
            &results[0], &weights[0], NULL, NULL, <Skill*>&skills[0, 0], &log_odds[0], NULL)
        if repeats is not None:
            self.games.repeats = &repeats[0]
        if margins is not None:
            self.games.margins = &margins[0]
        if trace is not None:
            self.games.trace = &trace[0, 0, 0]


def repeats_within_dates(const int64_t[::1] starts, const int32_t[::1] a, const int32_t[::1] b,
                         const double[::1] weights, Py_ssize_t n_players):
    """For each game, the total weight of the games between the same two players on its date. Takes linear time."""
    array = np.empty(a.shape[0])
    cdef double[::1] repeats = array, totals = np.zeros(n_players)
    # The games of a date are chained by their lower player, and then each chain is totalled by the other.
    cdef int64_t[::1] head = np.full(n_players, -1), earlier = np.empty(a.shape[0], np.int64)
    cdef Py_ssize_t date, game, link, lower
    with nogil:
        for date in range(starts.shape[0] - 1):
            for game in range(starts[date], starts[date + 1]):
                lower = min(a[game], b[game])
                earlier[game], head[lower] = head[lower], game
            for game in range(starts[date], starts[date + 1]):
                lower = min(a[game], b[game])
                link = head[lower]
                while link >= 0:
                    totals[max(a[link], b[link])] += weights[link]
                    link = earlier[link]
                link = head[lower]
                while link >= 0:
                    repeats[link] = totals[max(a[link], b[link])]
                    link = earlier[link]
                while head[lower] >= 0:
                    totals[max(a[head[lower]], b[head[lower]])] = 0
                    head[lower] = earlier[head[lower]]
    return array
