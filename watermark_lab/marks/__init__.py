"""Visible marks: drawing, placing and blending them, and the datasets made of them."""
