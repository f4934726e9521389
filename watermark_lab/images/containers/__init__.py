"""Taking picture files apart and putting them together, where no library keeps all of their parts."""
