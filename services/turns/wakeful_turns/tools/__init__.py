"""What a cell can do to the world. Every call passes the gate and is written to the ledger."""
