"""Detection of visible watermarks."""
