"""The experiments behind the results pages."""
