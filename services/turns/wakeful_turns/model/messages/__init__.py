"""Anthropic's Messages API. Only `client` imports the SDK."""
