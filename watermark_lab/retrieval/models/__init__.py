"""Networks from a photo to density maps. `retrieval/network.py` has their interface."""
