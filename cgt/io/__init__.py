"""Games in files and data frames."""

from .reading import game_from_frame, read_game, read_games
from .voters import read_voting
from .writing import write_game

__all__ = ["game_from_frame", "read_game", "read_games", "read_voting", "write_game"]
