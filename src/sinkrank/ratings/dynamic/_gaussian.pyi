from sinkrank.ratings.dynamic._timeline import Pass

def run(
    along: Pass,
    *,
    drift: float,
    reversion: float,
    offset_drift: float,
    offset_reversion: float,
    advantage_drift: float,
    game_drift: float,
    learning: float,
    learning_games: float,
    dispersion: float,
    margin_scale: float,
    margin_power: float,
    margin_noise: float,
    result_weight: float,
) -> float: ...
