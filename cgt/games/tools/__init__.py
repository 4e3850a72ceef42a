"""What the families share, and their private searches."""
