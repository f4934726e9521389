"""An owner's mark: its artwork, placement and hardening."""
