"""The excess program: its statement, the dual simplex, the scan, the stages, the exact solver."""
