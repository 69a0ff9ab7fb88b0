ENDINGS: tuple[str, ...]
HAS_MOVES: int

class Scanner:
    values: dict[bytes, int]
    rows: bytearray
    def __init__(self, tags: list[bytes]) -> None: ...
    def feed(self, text: bytearray | memoryview, end: int, is_last: bool) -> int: ...
