"""Stores, checks and activates releases of the agent's behavior, and runs their hooks."""
