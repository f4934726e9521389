"""Marked pictures to train and test on: backgrounds, recipes, the public sets and the writer."""
