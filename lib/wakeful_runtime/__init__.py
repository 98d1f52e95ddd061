"""What runs inside the sandbox. It may import the standard library and nothing else."""
