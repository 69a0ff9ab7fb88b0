"""Elo's update, and Glicko-2 as in Glickman's "Example of the Glicko-2 system". Both work in log-odds.

A side's rating is the sum of its players', and the advantage's row of the table is never changed.
"""

from libc.math cimport M_PI, exp, fabs, log, sqrt
from libc.stdint cimport int32_t

from sinkrank.matrix._native cimport check_signals
from sinkrank.ratings.dynamic._timeline cimport (
    PLAYER, POLL, Games, Pass, Skill, fetch_ahead, record_date, time_since,
)


cdef inline double _lead(const Games* games, Py_ssize_t game) noexcept nogil:
    cdef const int32_t* nodes = games.nodes + game * games.width
    cdef double lead = 0
    cdef Py_ssize_t column
    for column in range(games.width):
        if nodes[column] >= 0:
            lead += games.signs[column] * games.skills[nodes[column]].mean
    return lead


cdef inline Skill* _player(const Games* games, Py_ssize_t game, Py_ssize_t column) noexcept nogil:
    """The record in a column of the game, or NULL if no player is there."""
    cdef int32_t node = games.nodes[game * games.width + column]
    return games.skills + node if node >= 0 and games.kinds[column] == PLAYER else NULL


def elo(Pass along, *, double k, bint in_row_order):
    """Move each player by k times the result less its expectation: from the start of the date, or ``in_row_order``."""
    cdef Games games = along.games
    cdef Py_ssize_t date, game, column
    cdef double lead, change
    cdef Skill* skill
    with nogil:
        for date in range(games.n_dates):
            for game in range(games.starts[date], games.starts[date + 1]):
                fetch_ahead(&games, game)
                games.log_odds[game] = _lead(&games, game)
            for game in range(games.starts[date], games.starts[date + 1]):
                lead = _lead(&games, game) if in_row_order and game > games.starts[date] else games.log_odds[game]
                change = k * games.weights[game] * (games.results[game] - 1 / (1 + exp(-lead)))
                for column in range(games.width):
                    skill = _player(&games, game, column)
                    if skill != NULL:
                        time_since(skill, games.dates[date])
                        skill.mean += games.signs[column] * change
                        skill.games += games.weights[game]
                if game & POLL == POLL:
                    check_signals()
            record_date(&games, games.starts[date], games.starts[date + 1])


cdef inline double _flattening(double variance) noexcept nogil:
    """Glickman's g."""
    return 1 / sqrt(1 + 3 * variance / (M_PI * M_PI))


cdef inline double _slope(double x, double start, double excess, double spread, double tau) noexcept nogil:
    """Glickman's f, for excess = delta^2 - spread and spread = phi^2 + v."""
    cdef double square = exp(x)
    return square * (excess - square) / (2 * (spread + square) * (spread + square)) - (x - start) / (tau * tau)


cdef double _new_volatility(const Skill* skill, double tau) noexcept nogil:
    """Step 5: find the root of f by the Illinois method."""
    cdef double delta = skill.gradient / skill.precision, spread = skill.variance + 1 / skill.precision
    cdef double start = 2 * log(skill.volatility), excess = delta * delta - spread
    cdef double older = start, newer = log(excess) if excess > 0 else start - tau, trial, at_trial
    while excess <= 0 and _slope(newer, start, excess, spread, tau) < 0:
        newer -= tau
    cdef double at_older = _slope(older, start, excess, spread, tau)
    cdef double at_newer = _slope(newer, start, excess, spread, tau)
    cdef int _
    for _ in range(200):
        if not fabs(newer - older) > 1e-10 or at_newer == 0:
            break
        trial = older + (older - newer) * at_older / (at_newer - at_older)
        at_trial = _slope(trial, start, excess, spread, tau)
        if at_trial * at_newer <= 0:
            older, at_older = newer, at_newer
        else:
            at_older /= 2
        newer, at_newer = trial, at_trial
    return exp(newer / 2)


cdef inline void _age(Skill* skill, double periods, double most_variance) noexcept nogil:
    """Without a ceiling, an upset raises the volatility, the next update overshoots, and the ratings can diverge."""
    cdef double grown = skill.variance + skill.volatility * skill.volatility * periods
    skill.variance = max(skill.variance, min(grown, most_variance))


cdef inline void _weigh(const Games* games, Py_ssize_t game, double date, double most_variance) noexcept nogil:
    """Steps 3 and 4 for one game. Each unit of time that a player sat out first adds the square of the volatility."""
    cdef double variance = 0, flattening, share, lead = _lead(games, game)
    cdef Py_ssize_t column
    cdef Skill* skill
    for column in range(games.width):
        skill = _player(games, game, column)
        if skill != NULL:
            _age(skill, max(time_since(skill, date) - 1, 0.0), most_variance)
            variance += skill.variance
    games.log_odds[game] = _flattening(variance) * lead
    for column in range(games.width):
        skill = _player(games, game, column)
        if skill != NULL:
            flattening = _flattening(variance - skill.variance)
            share = 1 / (1 + exp(-max(min(flattening * lead, 30.0), -30.0)))
            skill.precision += games.weights[game] * flattening * flattening * share * (1 - share)
            skill.gradient += games.weights[game] * flattening * games.signs[column] * (games.results[game] - share)
            skill.games += games.weights[game]


def glicko2(Pass along, *, double tau, double most_variance):
    """Each date is a rating period."""
    cdef Games games = along.games
    cdef Py_ssize_t date, game, column
    cdef Skill* skill
    with nogil:
        for date in range(games.n_dates):
            for game in range(games.starts[date], games.starts[date + 1]):
                fetch_ahead(&games, game)
                _weigh(&games, game, games.dates[date], most_variance)
                if game & POLL == POLL:
                    check_signals()
            for game in range(games.starts[date], games.starts[date + 1]):
                for column in range(games.width):
                    skill = _player(&games, game, column)
                    if skill != NULL and skill.precision > 0:  # steps 5 to 7
                        skill.volatility = _new_volatility(skill, tau)
                        _age(skill, 1, most_variance)
                        skill.variance = 1 / (1 / skill.variance + skill.precision)
                        skill.mean += skill.variance * skill.gradient
                        skill.precision = skill.gradient = 0
            record_date(&games, games.starts[date], games.starts[date + 1])
