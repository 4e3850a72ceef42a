"""Kernels: loops over arrays, which run as Python until compiling them pays."""

from .primitives import choose, count_bits, each, larger, sum_in_lanes
from .tiers import Kernel, first_cause, kernel, kernels_until

__all__ = [
    "Kernel",
    "choose",
    "count_bits",
    "each",
    "first_cause",
    "kernel",
    "kernels_until",
    "larger",
    "sum_in_lanes",
]
