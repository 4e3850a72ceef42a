"""Estimates for games that can only be asked about some of their coalitions."""
