"""Learners: how agents rank their actions."""
