"""Takes each input exactly once, and journals what the operator decides."""
