"""Power indices of simple games.

Every concept here works from the table of any simple game. A large game offers shortcuts through
`Game.closed_form`, under these names:

``"is_simple"``
    True, which spares the check of the table.
``"shapley_value"``
    The payoffs.
``"swing_chances"``
    The Banzhaf value, the share of coalitions that win, and the share that lose.
``"deegan_packel_index"``, ``"holler_index"``, ``"johnston_index"``
    The players' scores, on any scale.
``"minimal_winning_coalitions"``
    A boolean row for each.
"""
