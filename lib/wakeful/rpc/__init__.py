"""gRPC between Wakeful's processes: serving, calling, and finding a service's replicas."""
