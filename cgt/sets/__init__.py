"""Sets of allocations: imputations, the core as a polytope, and the sets that hold it."""
