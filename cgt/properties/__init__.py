"""Yes-or-no questions about a game, each with a witness when the answer is no."""
