"""Clean rooms: a fresh installation for each run, and the proof that it is closed."""
