"""What can be made from a session's past: a trace, an old request, a fork."""
