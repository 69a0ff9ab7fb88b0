"""An assumed-density filter: each skill is an independent normal variable that drifts between dates.

A game observes the signed sum d of some skills. If their variances add up to V, the first side's expected share is
logistic(g d) with g = 1 / sqrt(1 + pi V / 8), which is the usual approximation to a logistic averaged over a normal.
The result is replaced by the normal observation of d that has the same slope and curvature there. All the games of a
date are forecast from the skills as they stood before it, and their evidence is added up before any is applied.
"""

from libc.math cimport M_PI, NAN, copysign, exp, expm1, fabs, pow, sqrt
from libc.stdint cimport int32_t

from sinkrank.matrix._native cimport check_signals
from sinkrank.ratings.dynamic._timeline cimport (
    ADVANTAGE, OFFSET, PLAYER, POLL, Games, Pass, Skill, fetch_ahead, record_date, time_since,
)

# The variance of a normal performance that wins as often as a logistic one. Margins are scaled to have this noise.
cdef double PERFORMANCE = 8 / M_PI
# A margin counts as at most this many standard deviations from its forecast (Huber's rule), or one freak or mistyped
# score would move two ratings without limit.
cdef double MOST_SURPRISE = 3.5


cdef struct Parameters:
    double drift[3]      # for each kind of node: the variance gained in a unit of time
    double reversion[3]  # and the rate at which the mean returns to 0
    double game_drift, learning, learning_games
    double dispersion, margin_scale, margin_power, margin_noise, result_weight


cdef struct Observation:
    double innovation, noise


cdef inline void _drift(Skill* skill, double date, double drift, double reversion) noexcept nogil:
    """An Ornstein-Uhlenbeck step, which without reversion is Brownian motion."""
    cdef double gap = time_since(skill, date), lost
    if gap > 0 and reversion > 0:
        lost = -expm1(-reversion * gap)
        skill.mean *= 1 - lost
        skill.variance += (drift / (2 * reversion) - skill.variance) * lost * (2 - lost)
    else:
        skill.variance += drift * gap


cdef inline Observation _observe(const Parameters* model, double result, double margin, double lead, double variance,
                                 double flattening) noexcept nogil:
    """What a game shows about the lead: by how much it exceeds the forecast, and with what variance."""
    cdef double odds = exp(max(min(flattening * lead, 30.0), -30.0))
    cdef double share = odds / (1 + odds), slope = flattening * share / (1 + odds)
    # The result is share + slope * (error in the lead), with a variance in all of dispersion * share * (1 - share).
    cdef double total = model.dispersion / (flattening * slope)
    cdef double noise = max(total - variance, 0.1 * total), innovation = (result - share) / slope
    if margin != margin:
        return Observation(innovation, noise)
    cdef double seen = copysign(model.margin_scale * pow(fabs(margin), model.margin_power), margin)
    cdef double limit = MOST_SURPRISE * sqrt(model.margin_noise * PERFORMANCE + variance)
    cdef double surprise = max(min(seen - lead, limit), -limit)
    cdef double of_result = model.result_weight / noise, precision = of_result + 1 / PERFORMANCE
    innovation = (of_result * innovation + surprise / PERFORMANCE) / precision
    return Observation(innovation, model.margin_noise / precision)


cdef inline double _forecast_and_weigh(const Games* games, const Parameters* model, Py_ssize_t game,
                                       double date) noexcept nogil:
    """Returns the squared innovation of a game with a margin, over its expected value, and otherwise 0."""
    cdef const int32_t* nodes = games.nodes + game * games.width
    cdef double lead = 0, variance = 0, weight = games.weights[game], precision
    cdef double repeats = weight if games.repeats == NULL else games.repeats[game]
    cdef Py_ssize_t column
    cdef Skill* skill
    for column in range(games.width):
        if nodes[column] >= 0:
            skill = games.skills + nodes[column]
            if skill.time != date:
                _drift(skill, date, model.drift[games.kinds[column]], model.reversion[games.kinds[column]])
            lead += games.signs[column] * skill.mean
            variance += skill.variance
    cdef double flattening = 1 / sqrt(1 + variance / PERFORMANCE)
    games.log_odds[game] = flattening * lead
    cdef double margin = games.margins[game] if games.margins != NULL and model.margin_scale > 0 else NAN
    cdef Observation seen = _observe(model, games.results[game], margin, lead, variance, flattening)
    for column in range(games.width):
        if nodes[column] >= 0:
            skill = games.skills + nodes[column]
            # For one skill, the others' doubt is noise too, and it is the same in each repeat of the game.
            precision = weight / (seen.noise + repeats * (variance - skill.variance))
            skill.precision += precision
            skill.gradient += precision * games.signs[column] * seen.innovation
    return seen.innovation ** 2 / (seen.noise + variance) if margin == margin else 0


cdef inline double _learnt(const Parameters* model, double n_games) noexcept nogil:
    return model.learning * n_games / (n_games + model.learning_games)


cdef inline void _apply(const Games* games, const Parameters* model, Py_ssize_t game) noexcept nogil:
    cdef const int32_t* nodes = games.nodes + game * games.width
    cdef double weight = games.weights[game]
    cdef Py_ssize_t column
    cdef Skill* skill
    for column in range(games.width):
        if nodes[column] >= 0:
            skill = games.skills + nodes[column]
            if skill.precision > 0:
                skill.variance /= 1 + skill.variance * skill.precision
                skill.mean += skill.variance * skill.gradient
                skill.precision = skill.gradient = 0
            if games.kinds[column] == PLAYER:
                skill.mean += _learnt(model, skill.games + weight) - _learnt(model, skill.games)
                skill.variance += model.game_drift * weight
            skill.games += weight


def run(Pass along, *, double drift, double reversion, double offset_drift, double offset_reversion,
        double advantage_drift, double game_drift, double learning, double learning_games, double dispersion,
        double margin_scale, double margin_power, double margin_noise, double result_weight):
    """Filter the games. The drifts are variances, in log-odds and the units of the dates.

    Returns the weighted sum of the normalised squared innovations of the games with margins.
    """
    cdef double misfit = 0
    cdef Games games = along.games
    cdef Parameters model
    cdef Py_ssize_t date, game
    model.drift[<int>PLAYER], model.reversion[<int>PLAYER] = drift, reversion
    model.drift[<int>OFFSET], model.reversion[<int>OFFSET] = offset_drift, offset_reversion
    model.drift[<int>ADVANTAGE], model.reversion[<int>ADVANTAGE] = advantage_drift, 0
    model.game_drift, model.learning, model.learning_games = game_drift, learning, learning_games
    model.dispersion, model.result_weight = dispersion, result_weight
    model.margin_scale, model.margin_power, model.margin_noise = margin_scale, margin_power, margin_noise
    with nogil:
        for date in range(games.n_dates):
            for game in range(games.starts[date], games.starts[date + 1]):
                fetch_ahead(&games, game)
                misfit += games.weights[game] * _forecast_and_weigh(&games, &model, game, games.dates[date])
                if game & POLL == POLL:
                    check_signals()
            for game in range(games.starts[date], games.starts[date + 1]):
                _apply(&games, &model, game)
            record_date(&games, games.starts[date], games.starts[date + 1])
    return misfit
