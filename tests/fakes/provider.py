"""A scripted chat-completions server on loopback, as strict about requests as the real ones."""

import asyncio
import base64
import inspect
import io
import itertools
import json
import re
from dataclasses import dataclass, field

from aiohttp import web

DONE = b"data: [DONE]\n\n"
# What Gemini accepts on a call that it did not make.
NO_SIGNATURE = "skip_thought_signature_validator"


@dataclass
class Answer:
    """A model's answer. `calls` holds (name, arguments) pairs; the arguments go out as given."""

    text: str | None = None
    calls: list = field(default_factory=list)
    reasoning: str | None = None
    finish_reason: str | None = None
    usage: dict | None = None


@dataclass
class Raw:
    """Exact bytes, each chunk in its own write. `chunks` may be an async iterable.

    `then` is "end" for a clean end, "cut" to drop the connection, or "hang".
    """

    chunks: object
    status: int = 200
    content_type: str = "text/event-stream"
    headers: dict = field(default_factory=dict)
    then: str = "end"


def cells(*codes, text=None, **options):
    return Answer(text, [("python", json.dumps({"code": code})) for code in codes], **options)


def prose(text, **options):
    return Answer(text, **options)


def reply(text, **options):
    return cells(f"await local.send({text!r})\nawait runtime.wait()", **options)


def error(status, message, headers=None, **fields):
    """An error in OpenAI's shape; `fields` are such as `type` and `code`."""
    body = json.dumps({"error": {"message": message, **fields}}).encode()
    return Raw([body], status, "application/json", headers or {})


def sequence(*answers):
    """A script that gives these answers in order, then repeats the last. Any may be a script."""
    upcoming = itertools.chain(answers, itertools.repeat(answers[-1]))

    def script(request):
        answer = next(upcoming)
        return answer(request) if callable(answer) else answer

    return script


def text_of(message):
    """The text of a request's message, whether or not it has parts."""
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def images_of(message):
    """The bytes of each image in a request's message."""
    parts = message["content"] if isinstance(message.get("content"), list) else []
    urls = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
    return [base64.b64decode(data_url(url)[1]) for url in urls]


def event(body):
    return b"data: " + json.dumps(body).encode() + b"\n\n"


def delta(finish_reason=None, **fields):
    choice = {"index": 0, "delta": fields, "finish_reason": finish_reason}
    return event({"id": "response-1", "model": "scripted", "choices": [choice]})


class FakeProvider:
    """Answers each well-formed request with `script(request)`, which may be async.

    `requests` holds the parsed bodies of all that passed authentication, and `rejected` why any
    got a 400. `dialect` is "openai", "deepseek" or "gemini". An exception in the script fails the
    test when the block ends. Without `vision` any image gets a 400; `max_image_bytes` counts an
    image's base64.
    """

    api = "chat"
    path = "/v1/chat/completions"

    def __init__(
        self,
        script,
        api_key=None,
        *,
        dialect="openai",
        port=0,
        vision=True,
        max_image_bytes=5 << 20,
    ):
        self.script = script
        self.api_key = api_key
        self.dialect = dialect
        self.port = port
        self.vision = vision
        self.max_image_bytes = max_image_bytes
        self.requests = []
        self.rejected = []
        self._arrived = asyncio.Condition()
        self._call_numbers = itertools.count(1)
        self._signatures = {NO_SIGNATURE}
        self._script_errors = []

    @property
    def base_url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def route(self, name="scripted", **more):
        """Its settings, as a fallback or any other route."""
        key = {"api_key": self.api_key} if self.api_key else {}
        return {"api": self.api, "base_url": self.base_url, "name": name, **key, **more}

    async def __aenter__(self):
        app = web.Application(client_max_size=2**28)
        app.router.add_post(self.path, self._handle)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=2048).start()
        self.port = self._runner.addresses[0][1]
        return self

    async def __aexit__(self, *exception):
        await self._runner.cleanup()
        if self._script_errors:
            raise self._script_errors[0]

    async def wait_for_requests(self, count, timeout=60):
        async with asyncio.timeout(timeout), self._arrived:
            await self._arrived.wait_for(lambda: len(self.requests) >= count)

    async def _handle(self, http):
        answer = await self._answer(http)
        try:
            return await _send(http, answer)
        except ConnectionError:
            return web.Response()  # The client has gone, as it may.

    def _unauthorized(self, http):
        key = http.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.api_key is not None and key != self.api_key:
            return error(401, f"Incorrect API key provided: {key}", code="invalid_api_key")
        return None

    def _refusal(self, problem):
        return error(400, problem, type="invalid_request_error")

    async def _answer(self, http):
        if refusal := self._unauthorized(http):
            return refusal
        body = await http.read()
        try:
            request = json.loads(body)
            self.requests.append(request)
            async with self._arrived:
                self._arrived.notify_all()
            self._check(request)
        except (ValueError, LookupError, TypeError, AttributeError) as problem:
            self.rejected.append(f"{type(problem).__name__}: {problem}")
            return self._refusal(self.rejected[-1])
        try:
            answer = self.script(request)
            answer = await answer if inspect.isawaitable(answer) else answer
            return answer if isinstance(answer, Raw) else self._stream(answer, request, len(body))
        except Exception as problem:
            self._script_errors.append(problem)
            return error(400, f"The script raised {problem!r}")

    def _check(self, request):
        require(request["model"], "model is empty")
        require(request["stream"] is True, "this server only streams")
        if request["model"].startswith(("gpt-5", "o3")):
            require("max_tokens" not in request, "use max_completion_tokens with this model")
        require(request.get("tools") != [], "tools is an empty list")
        require("tools" in request or "tool_choice" not in request, "tool_choice needs tools")
        for tool in request.get("tools", []):
            require(tool["type"] == "function" and tool["function"]["name"], "a tool has no name")
        _check_order(request["messages"])
        for message in request["messages"]:
            if isinstance(message.get("content"), list):
                self._check_parts(message)
            else:
                _check_message(message)
            if message["role"] == "assistant":
                self._check_extras(message)

    def _check_parts(self, message):
        require(message["role"] == "user", f"a {message['role']} message has parts")
        require(message["content"], "an empty user message")
        for part in message["content"]:
            if part["type"] == "text":
                require(part["text"].encode(), "an empty text part")
                continue
            require(part["type"] == "image_url", f"unknown part {part['type']}")
            require(self.vision, "image_url is only supported by certain models")
            media_type, encoded = data_url(part["image_url"]["url"])
            require(
                len(encoded) <= self.max_image_bytes,
                f"image exceeds the maximum: {len(encoded)} bytes > {self.max_image_bytes} bytes",
            )
            check_image(media_type, base64.b64decode(encoded, validate=True))

    def _check_extras(self, message):
        calls = message.get("tool_calls", [])
        known, known_on_calls = {"role", "content", "tool_calls"}, {"id", "type", "function"}
        if self.dialect == "deepseek":
            known.add("reasoning_content")
            require("reasoning_content" in message, "reasoning_content must be passed back")
        if self.dialect == "gemini" and calls:
            known_on_calls.add("extra_content")
            signature = calls[0].get("extra_content", {}).get("google", {}).get("thought_signature")
            require(signature in self._signatures, "a call is missing its thought_signature")
        unknown = (message.keys() - known).union(*(call.keys() - known_on_calls for call in calls))
        require(not unknown, f"unknown fields {sorted(unknown)}")

    def _stream(self, answer, request, request_size):
        chunks = [delta(role="assistant", content=None)]
        reasoning_key = "reasoning_content" if self.dialect == "deepseek" else "reasoning"
        chunks += [delta(**{reasoning_key: piece}) for piece in halves(answer.reasoning)]
        chunks += [delta(content=piece) for piece in halves(answer.text)]
        for index, (name, arguments) in enumerate(answer.calls):
            chunks += [delta(tool_calls=[piece]) for piece in self._call(index, name, arguments)]
        called = answer.calls and self.dialect != "gemini"
        chunks.append(delta(answer.finish_reason or ("tool_calls" if called else "stop")))
        if request.get("stream_options", {}).get("include_usage"):
            usage = answer.usage or {"prompt_tokens": request_size // 4, "completion_tokens": 10}
            chunks.append(event({"choices": [], "usage": usage}))
        return Raw([*chunks, DONE])

    def _call(self, index, name, arguments):
        number = next(self._call_numbers)
        place = {} if self.dialect == "gemini" else {"index": index}
        function = {"name": name, "arguments": ""}
        yield {**place, "id": f"call_{number}", "type": "function", "function": function}
        for piece in halves(arguments):
            yield {**place, "function": {"arguments": piece}}
        if self.dialect == "gemini" and index == 0:
            self._signatures.add(signature := f"signature-{number}")
            yield {"extra_content": {"google": {"thought_signature": signature}}}


async def _send(http, raw):
    headers = {"Content-Type": raw.content_type, **raw.headers}
    response = web.StreamResponse(status=raw.status, headers=headers)
    await response.prepare(http)
    if hasattr(raw.chunks, "__aiter__"):
        async for chunk in raw.chunks:
            await response.write(chunk)
    else:
        for chunk in raw.chunks:
            await response.write(chunk)
    if raw.then == "hang":
        await asyncio.Event().wait()
    if raw.then == "cut":
        http.transport.close()
    return response


def halves(text):
    return filter(None, [text[: len(text) // 2], text[len(text) // 2 :]] if text else [])


def require(condition, problem):
    if not condition:
        raise ValueError(problem)


def data_url(text):
    url = re.fullmatch(r"data:(image/(?:png|jpeg|gif|webp));base64,(.+)", text)
    require(url, "an image is not a data URL of a supported type")
    return url.groups()


def check_image(media_type, data):
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data)) as image:
            image.load()
            require(image.get_format_mimetype() == media_type, f"an image is not {media_type}")
    except OSError:
        raise ValueError("an image cannot be decoded") from None


def _check_order(messages):
    require(any(message["role"] == "user" for message in messages), "no user message")
    unanswered = []
    for position, message in enumerate(messages):
        if message["role"] == "tool":
            require(message["tool_call_id"] in unanswered, f"message {position} answers no call")
            unanswered.remove(message["tool_call_id"])
            continue
        require(not unanswered, f"message {position} comes between a call and its result")
        require(message["role"] != "system" or position == 0, "a late system message")
        unanswered = [call["id"] for call in message.get("tool_calls", [])]
        require(len(set(unanswered)) == len(unanswered), "two calls share an id")
    require(not unanswered, f"calls {unanswered} have no result")
    require(messages[-1]["role"] != "assistant", "the last message is the assistant's")


def _check_message(message):
    role, content, calls = message["role"], message.get("content"), message.get("tool_calls")
    require(role in ("system", "user", "assistant", "tool"), f"unknown role {role}")
    require(calls != [], "tool_calls is an empty list")
    require(isinstance(content, str) or (calls and content is None), "content is no string")
    require(content or calls or role in ("system", "tool"), f"an empty {role} message")
    require(not calls or role == "assistant", f"a {role} message makes calls")
    (content or "").encode()  # Raises on a lone surrogate.
    for call in calls or []:
        require(call["id"] and call["type"] == "function", "a call has no id or type")
        require(call["function"]["name"], "a call has no name")
        arguments = json.loads(call["function"]["arguments"])
        require(isinstance(arguments, dict), "a call's arguments are not a JSON object")
