"""From the columns of a frame or a file to games: what the header means, and what the cells say."""
