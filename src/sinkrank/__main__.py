"""``python -m sinkrank`` is the ``sinkrank`` command."""

from sinkrank.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
