"""Coalition structures: partitions of the players, and what they are worth."""
