"""The core and its relatives: concepts that bound or minimise excesses."""
