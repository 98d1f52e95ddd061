"""Times each method over HTTP and over gRPC, from the request to the decoded reply."""

import itertools
import statistics
import time
from collections.abc import Awaitable, Callable
from functools import partial

import grpc
import orjson
from google.protobuf.json_format import ParseDict
from google.protobuf.message_factory import GetMessageClass

from benchmarks.gateway.requests import REQUESTS, WATCHED_EVENTS
from benchmarks.gateway.scene import Json, Scene
from wakeful_protos.gateway.v1.operator_pb2 import DESCRIPTOR
from wakeful_protos.gateway.v1.operator_pb2_grpc import OperatorServiceStub

METHODS = DESCRIPTOR.services_by_name["OperatorService"].methods_by_name
_FEWEST_CALLS, _MOST_CALLS = 3, 9
_SECONDS_FOR_EACH = 0.03

# Gives the seconds that a method took for a request.
Door = Callable[[str, Json], Awaitable[float]]


async def over_http(scene: Scene, method: str, request: Json) -> float:
    started = time.perf_counter()
    if not METHODS[method].server_streaming:
        await scene.call(method, **request)
        return time.perf_counter() - started
    async with scene.http.post(f"/api/{method}", json=request, read_bufsize=4 << 20) as response:
        count = itertools.count(1)
        async for line in response.content:
            if error := orjson.loads(line).get("error"):
                raise RuntimeError(f"{method} failed: {error}")
            if _has_enough(method, next(count)):
                break
    return time.perf_counter() - started


async def over_grpc(stub: Callable[[str], Callable], method: str, request: Json) -> float:
    asked = ParseDict(request, GetMessageClass(METHODS[method].input_type)())
    started = time.perf_counter()
    call = stub(method)(asked)
    if not METHODS[method].server_streaming:
        await call
        return time.perf_counter() - started
    count = itertools.count(1)
    async for _ in call:
        if _has_enough(method, next(count)):
            break
    call.cancel()
    return time.perf_counter() - started


def _has_enough(method: str, replies: int) -> bool:
    return method == "Watch" and replies == WATCHED_EVENTS


async def _median_ms(scene: Scene, door: Door, method: str) -> float:
    times: list[float] = []
    until = time.perf_counter() + _SECONDS_FOR_EACH
    while len(times) < (_MOST_CALLS if time.perf_counter() < until else _FEWEST_CALLS):
        request = await REQUESTS[method](scene)
        times.append(await door(method, request))
        # A turn that this set going must not run beside the next call.
        if "input_id" in request:
            await scene.settled({"id": request["input_id"]})
    return statistics.median(times) * 1000


async def time_methods(scene: Scene) -> dict[str, list[float]]:
    """Each one's milliseconds over HTTP, and over gRPC."""
    address = (await scene.call("GetStatus"))["grpc_address"]
    metadata = [("authorization", scene.http.headers["Authorization"])]
    async with grpc.aio.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        stub = OperatorServiceStub(channel)
        doors = (
            partial(over_http, scene),
            partial(over_grpc, lambda method: partial(getattr(stub, method), metadata=metadata)),
        )
        return {
            method: [await _median_ms(scene, door, method) for door in doors] for method in REQUESTS
        }
