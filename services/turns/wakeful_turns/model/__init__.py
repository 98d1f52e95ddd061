"""The model driver: streaming, OpenAI-compatible chat completions."""

from wakeful_turns.model.client import ChatModel
from wakeful_turns.model.request import output_cap, provider_of, request_body, request_parameters

__all__ = ["ChatModel", "output_cap", "provider_of", "request_body", "request_parameters"]
