"""The experiment suite: check configs, run jobs, track them and report a sweep."""
