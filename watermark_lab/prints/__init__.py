"""Printed codes: their format, embossing them on meshes, and simulated photos of them."""
