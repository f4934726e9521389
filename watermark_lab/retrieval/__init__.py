"""Reading printed codes from photos: the networks, their training, and the decoders."""
