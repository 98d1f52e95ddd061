"""The same durable turn on other systems, each behind the same `POST /api/Submit`."""
