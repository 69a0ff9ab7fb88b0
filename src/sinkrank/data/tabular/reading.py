"""What kind of table this is, and its reader: a list of games, a table of events, or a crosstable."""

from sinkrank.data.tabular.crosstable import games_or_label, read_crosstable
from sinkrank.data.tabular.games import read_games
from sinkrank.data.tabular.layout import Layout
from sinkrank.data.tabular.multiplayer.event_layout import EventLayout, find_events
from sinkrank.data.tabular.multiplayer.events import read_events
from sinkrank.data.tabular.options import Options
from sinkrank.data.tabular.table import NoLayoutError, ParsedTable, Table


def layout_or_label(table: Table, options: Options, may_be_square: bool = True) -> Layout | int:
    """The layout of a list of games or events, or else the position of the names in a crosstable."""
    try:
        return find_events(table, options, may_guess=False) or games_or_label(table, options, may_be_square)
    except NoLayoutError:
        if events := find_events(table, options, may_guess=True):
            return events
        raise


def read_table(table: Table, meaning: Layout | int, options: Options, summed: bool) -> ParsedTable:
    if isinstance(meaning, EventLayout):
        return read_events(meaning)
    return read_games(meaning, summed) if isinstance(meaning, Layout) else read_crosstable(table, meaning, options)
