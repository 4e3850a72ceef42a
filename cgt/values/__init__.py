"""The Shapley value and other single-valued rules."""
