from typing import Any

from numpy.typing import NDArray

from sinkrank.results import Ints

class Strings:
    codes: Ints
    @staticmethod
    def from_cells(cells: NDArray[Any]) -> Strings: ...
    @staticmethod
    def from_arrow(capsule: object) -> Strings | None: ...
    def distinct(self) -> list[bytes]: ...

def encode(columns: list[Strings]) -> None: ...
