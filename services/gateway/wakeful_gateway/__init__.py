"""The only public door: authentication, the API over gRPC and HTTP, and the event stream."""
