"""The model driver: streaming requests, through any of three APIs."""

from wakeful_turns.model.apis import Models, output_cap, request_body, request_parameters, use_route

__all__ = ["Models", "output_cap", "request_body", "request_parameters", "use_route"]
