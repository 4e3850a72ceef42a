"""Games, players, allocations, verdicts and errors."""
