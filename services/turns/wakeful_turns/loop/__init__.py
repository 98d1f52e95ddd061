"""The turn loop: `fold` events into a `state`, `decide` the next action, and `run` it.

Only `run` is asynchronous, and it reaches the world only through its drivers.
"""

# Raise this when the same journal would lead to a different decision, as a change to any of
# this package's constants would.
VERSION = 1
