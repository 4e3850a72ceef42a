"""Beliefs: what agents make of the hidden degrees of cooperation."""
