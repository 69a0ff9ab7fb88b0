"""What the trackers' kernels share: games in order of date, and the records of the skills that they bear on."""

from libc.stdint cimport int32_t, int64_t

from sinkrank.matrix._native cimport prefetch

cdef enum:
    AHEAD = 12  # games whose records are fetched before they are needed
    POLL = 0xFFFF

cdef enum:  # what a column of a game's nodes holds; ``timeline.py`` has the same numbers
    PLAYER, OFFSET, ADVANTAGE


cdef struct Skill:
    # One row of the table of skills, in log-odds. ``time`` is NaN until the first game.
    double mean, variance, time, games, longest_gap, volatility
    double precision, gradient  # what the games of the current date have shown so far


cdef struct Games:
    Py_ssize_t n_dates, n_games, width
    const int64_t* starts   # of each date's games
    const double* dates
    const int32_t* nodes    # ``width`` rows of the table of skills for each game, or -1
    const double* signs     # for each column: 1 for the first side, -1 for the second
    const int32_t* kinds    # for each column
    const double* results
    const double* weights
    const double* repeats   # the games of the same two sides on that date, or NULL if each is its own weight
    const double* margins   # or NULL
    Skill* skills
    double* log_odds        # out: the forecast of each game
    double* trace           # out, or NULL: each node's mean and variance after the game's date


cdef class Pass:
    cdef Games games
    cdef object arrays


cdef inline void fetch_ahead(const Games* games, Py_ssize_t game) noexcept nogil:
    cdef Py_ssize_t column
    if game + AHEAD < games.n_games:
        for column in range(games.width):
            prefetch(games.skills + max(games.nodes[(game + AHEAD) * games.width + column], 0))


cdef inline double time_since(Skill* skill, double date) noexcept nogil:
    """Bring a record's clock to the date, and return how far it moved. A record's first date moves it by 0."""
    cdef double gap = date - skill.time if date > skill.time else 0
    skill.time, skill.longest_gap = date, max(skill.longest_gap, gap)
    return gap


cdef inline void record_date(const Games* games, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    cdef Py_ssize_t place
    if games.trace != NULL:
        for place in range(first * games.width, end * games.width):
            if games.nodes[place] >= 0:
                games.trace[2 * place] = games.skills[games.nodes[place]].mean
                games.trace[2 * place + 1] = games.skills[games.nodes[place]].variance
