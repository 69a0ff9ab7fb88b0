"""What ``sinkrank rake`` reads: a table of respondents, which it also writes back, and a file of targets."""
