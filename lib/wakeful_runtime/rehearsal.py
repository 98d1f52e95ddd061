"""Runs fixed cells in the template, on a kernel that is then thrown away.

Python fills its caches and rewrites its bytecode as code is first used. Done here, that is shared
by every fork, where otherwise each would copy the pages concerned.
"""

import linecache
import socket
import sys
from contextlib import closing

from wakeful_runtime import wire
from wakeful_runtime.channel import Channel
from wakeful_runtime.functions import HostFunctions
from wakeful_runtime.interpreter import Interpreter
from wakeful_runtime.kernel import Kernel

# Without an event loop, and then on one.
_CELLS = ["await call('text')"] * 12 + ["import sys\nawait call('text')"] * 12
_CALL = {
    "name": "call",
    "description": "",
    "parameters": [{"name": "text", "annotation": "str", "required": True}],
    "replies": True,
    "returns_path": False,
}


def rehearse() -> None:
    log = sys.stderr
    functions = HostFunctions([_CALL])
    interpreter = Interpreter(functions.names())
    kernel = Kernel(functions, interpreter)
    host, near = socket.socketpair()
    with host, closing(Channel(near.detach())) as functions.channel:
        for number, code in enumerate(_CELLS):
            host.sendall(wire.encode({"cell": "", "code": code}))
            host.sendall(wire.encode({"id": number, "value": None}))
            kernel.take(functions.channel.next_cell())
    interpreter.close_loop()
    linecache.clearcache()
    sys.stderr = log
