"""Turns a record into an analysis, and that into Markdown, JSON and HTML."""
