"""Searches over the partitions of the players."""
