"""A leaderboard as one self-contained web page.

The table is written once, as HTML, so that it can be read without scripts. The scripts only reorder and hide its rows,
and draw a player's details from data that is packed into the page.
"""

from sinkrank.report.board import Board
from sinkrank.report.page.document import Publishable, page_of, to_html

__all__ = ["Board", "Publishable", "page_of", "to_html"]
