"""Removal of visible watermarks."""
