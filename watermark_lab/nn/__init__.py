"""Layers, the backbone, devices, and saving and loading networks."""
