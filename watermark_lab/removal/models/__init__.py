"""The package's removers. `removal/network.py` says what the task asks of each."""
