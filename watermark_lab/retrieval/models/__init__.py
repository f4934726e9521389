"""Networks from RGB in [0, 1] to density maps, which reach 1 at the middle of each bump.

Each declares `size_multiple`, the `stride` of its maps, and whether they are `probabilities`.
Map 0 shows bumps. A second map, if there is one, shows the landmarks' dots.
"""
