"""A page about an allocation, for a reader who knows no game theory."""
