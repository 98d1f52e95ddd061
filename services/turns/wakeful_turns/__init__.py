"""Claims sessions and runs their turns."""
