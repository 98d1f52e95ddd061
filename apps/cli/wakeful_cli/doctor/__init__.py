"""The `doctor` command: what is wrong with an installation, and the fix."""
