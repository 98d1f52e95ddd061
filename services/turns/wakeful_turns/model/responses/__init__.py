"""OpenAI's Responses API. Only `client` imports the SDK."""
