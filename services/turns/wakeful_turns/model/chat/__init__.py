"""OpenAI-compatible chat completions, over aiohttp, since each server bends the format."""
