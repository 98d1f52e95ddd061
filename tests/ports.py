"""Ports on loopback, for a server that must be told its port or must come back at the same one."""

import random
import socket
from contextlib import suppress

# Below those that the system hands to outgoing connections and to servers that ask for port 0.
_CANDIDATES = range(20_000, 32_000)
_reservations = []


def free_port():
    """No other test gets it while this process lives, even when nothing listens on it."""
    for port in random.sample(_CANDIDATES, 1000):
        # Holding the UDP port of that number tells other test processes, and leaves TCP's free.
        reservation = socket.socket(type=socket.SOCK_DGRAM)
        with suppress(OSError):
            reservation.bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
            _reservations.append(reservation)
            return port
        reservation.close()
    raise RuntimeError("No port is free.")
