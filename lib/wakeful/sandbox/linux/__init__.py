"""Confinement on Linux, with Landlock, seccomp and rlimits.

host (launcher.py) -> warden (the other modules) -> template -> kernels
"""
