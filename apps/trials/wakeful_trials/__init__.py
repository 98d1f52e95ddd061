"""The experiment runner. It drives installations through their public API only."""
