"""A scripted model that brings about each outcome on request, and a site for its calls."""

import uvloop
from aiohttp import web

from benchmarks.model_server import DONE, SPEAK, cell
from benchmarks.serving import serve

# What to write in a message to have it fail, run out of steps, or wait for approval.
FAIL, GO_ON, ORDER, LOSE_ORDER = "Please fail.", "Never stop.", "Order one.", "Lose an order."


async def complete(request: web.Request) -> web.Response:
    since_message = (await request.read()).rpartition(b'"role":"user"')[2].decode()
    if FAIL in since_message:
        return web.json_response({"error": {"message": "Refused, as asked."}}, status=400)
    if GO_ON in since_message:
        answer = cell("pass")
    elif '"role":"tool"' in since_message:
        answer = DONE
    elif ORDER in since_message or LOSE_ORDER in since_message:
        url = request.url.with_path("/order" if ORDER in since_message else "/lose")
        answer = cell(f"await web.fetch('{url}', 'POST', 'one')\n{SPEAK}")
    else:
        answer = cell(SPEAK)
    return web.Response(body=answer, content_type="text/event-stream")


async def take_order(request: web.Request) -> web.Response:
    if request.path == "/lose" and request.transport:
        request.transport.abort()
    return web.Response(text="Taken.")


if __name__ == "__main__":
    app = web.Application(client_max_size=8 << 20)
    app.router.add_post("/chat/completions", complete)
    app.router.add_post("/{ending:order|lose}", take_order)
    uvloop.run(serve(app))
