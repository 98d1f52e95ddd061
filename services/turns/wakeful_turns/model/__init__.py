"""The model driver: streaming requests, through any of three APIs."""

from wakeful_turns.model.apis import Models, request_body, request_parameters, use_route

__all__ = ["Models", "request_body", "request_parameters", "use_route"]
