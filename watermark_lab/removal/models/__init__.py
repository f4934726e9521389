"""Each network maps RGB in [0, 1] to a dict with the restored `image`, and declares its `size_multiple`."""
