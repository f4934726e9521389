# @package _global_
# The sizes that the other groups set, which suit two cores.
