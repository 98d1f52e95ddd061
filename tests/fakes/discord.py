"""A Discord on loopback, REST and gateway, that holds a bot to the documented limits.

It has one server with two channels. `violations` lists what the real one would have refused or
punished, apart from the refusals that a test asks for.
"""

import asyncio
import json
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from aiohttp import web

TOKEN = "fake-discord-bot-token"
BOT, OPERATOR, ALICE, MALLORY, OTHER_BOT = range(10**17 + 1, 10**17 + 6)
SERVER, GENERAL, RANDOM, BOT_ROLE, OTHER_ROLE = range(2 * 10**17 + 1, 2 * 10**17 + 6)
NAMES = {BOT: "wakeful", OPERATOR: "owner", ALICE: "alice", MALLORY: "mallory", OTHER_BOT: "echo"}
SUPPRESS_EMBEDS = 1 << 2

_EPOCH_MS = 1420070400000
_LONG_AGO = "2020-01-01T00:00:00+00:00"
_GUILD_MESSAGES, _DIRECT_MESSAGES, _MESSAGE_CONTENT = 1 << 9, 1 << 12, 1 << 15
_CONTENT_FLAG = 1 << 19
_TEXT, _DM, _THREAD = 0, 1, 11
_POSTS_A_WINDOW, _WINDOW_SECONDS = 5, 0.1
_REQUESTS_A_SECOND = 50
_IDENTIFIES_A_DAY = 1000


def dm(person):
    """The id of the bot's DM with someone."""
    return person + 2 * 10**17


def user(person):
    names = {"username": NAMES[person], "discriminator": "0", "avatar": None}
    return {"id": str(person), "bot": person in (BOT, OTHER_BOT), **names}


def _json(body, status=200, headers=None):
    headers = {"Content-Type": "application/json", "Via": "1.1 google", **(headers or {})}
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)


def refusal(status, code, message):
    return _json({"code": code, "message": message}, status)


def slow_down(seconds):
    body = {"message": "You are being rate limited.", "retry_after": seconds, "global": False}
    return _json(body, 429, {"Retry-After": "1", "X-RateLimit-Scope": "user"})


@dataclass
class Posted:
    """A message from the bot: what it asked for, and the bytes of its files by name."""

    id: int
    request: dict
    files: dict

    @property
    def text(self):
        return (self.request.get("content") or "").strip()

    @property
    def previews(self):
        return not self.request.get("flags", 0) & SUPPRESS_EMBEDS


@dataclass
class _Session:
    intents: int
    socket: web.WebSocketResponse
    events: list = field(default_factory=list)


class FakeDiscord:
    def __init__(self):
        self.token = TOKEN
        self.content_intent = True
        self.violations = []
        self.requests = []
        self.identifies = self.resumes = 0
        self.posts = defaultdict(list)
        self.typing = []
        # By nonce. Clear it to let some minutes pass.
        self.nonces = {}
        # Async hooks. `before_post(channel, request)` may return a response in place of the post.
        # So may `before_request(request)`, which also sees each try to open the gateway.
        self.before_request = self.before_post = self.after_post = self.after_identify = None
        self._rooms = {GENERAL: {"name": "general"}, RANDOM: {"name": "random"}}
        self._messages = defaultdict(list)
        self._files = {}
        self._sessions = {}
        self._windows = {}
        self._last_id = 0

    async def __aenter__(self):
        app = web.Application(client_max_size=25 << 20, middlewares=[self._guard])
        room = "/api/v10/channels/{room}"
        app.router.add_get("/gateway", self._gateway)
        app.router.add_get("/files/{id}", self._file)
        app.router.add_get("/api/v10/users/@me", self._me)
        app.router.add_post("/api/v10/users/@me/channels", self._open_dm)
        app.router.add_get("/api/v10/oauth2/applications/@me", self._application)
        app.router.add_get("/api/v10/gateway/bot", self._gateway_address)
        app.router.add_get(room, self._get_room)
        app.router.add_get(f"{room}/messages", self._history)
        app.router.add_post(f"{room}/messages", self._post)
        app.router.add_post(f"{room}/typing", self._type)
        app.router.add_get(f"{room}/threads/archived/public", self._archived)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self._host = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self.api_url = f"http://{self._host}/api/v10"
        return self

    async def __aexit__(self, *exception):
        await self._runner.cleanup()

    @property
    def connections(self):
        return sum(not session.socket.closed for session in self._sessions.values())

    def texts(self, room):
        return [post.text for post in self.posts[room]]

    async def say(self, room, author, text, *, reply_to=None, files=None, forward=None):
        """Someone posts. Returns the message's id."""
        message = self._store(room, author, text, reply_to, files or {})
        if forward is not None:
            snapshot = {"type": 0, "content": forward, "embeds": [], "attachments": []}
            times = {"timestamp": _LONG_AGO, "edited_timestamp": None}
            message["message_snapshots"] = [{"message": snapshot | times}]
            message["message_reference"] = {"type": 1, "channel_id": str(RANDOM), "message_id": "1"}
        await self.announce(int(message["id"]))
        return int(message["id"])

    def message(self, message_id):
        """As it is stored, for a test to edit."""
        everything = (one for messages in self._messages.values() for one in messages)
        return next(one for one in everything if one["id"] == str(message_id))

    async def announce(self, message_id):
        message = self.message(message_id)
        in_server = int(message["channel_id"]) in self._rooms
        where = {"guild_id": str(SERVER)} if in_server else {}
        for session in list(self._sessions.values()):
            if session.intents & (_GUILD_MESSAGES if in_server else _DIRECT_MESSAGES):
                hidden = in_server and not session.intents & _MESSAGE_CONTENT
                blank = {"content": "", "attachments": []} if hidden else {}
                await self._dispatch(session, "MESSAGE_CREATE", message | where | blank)

    async def open_thread(self, parent, name, *, archived=False, announced=True):
        thread = self._new_id()
        self._rooms[thread] = {"name": name, "parent": parent, "archived": archived}
        if announced:
            await self._describe("THREAD_CREATE", thread)
        return thread

    async def rename(self, room, name):
        self._rooms[room]["name"] = name
        await self._describe("CHANNEL_UPDATE", room)

    async def _describe(self, kind, room):
        for session in list(self._sessions.values()):
            await self._dispatch(session, kind, self._room(room))

    async def drop(self, *, resumable, code=4000):
        sessions = list(self._sessions.values())
        if not resumable:
            self._sessions.clear()
        for session in sessions:
            await session.socket.close(code=code)

    def _new_id(self):
        self._last_id = max(self._last_id + 1, int(time.time() * 1000 + 1 - _EPOCH_MS) << 22)
        return self._last_id

    def _store(self, room, author, text, reply_to, files):
        message = {
            "id": str(self._new_id()),
            "channel_id": str(room),
            "type": 19 if reply_to else 0,
            "author": user(author),
            "content": text.strip(),
            "timestamp": datetime.now(UTC).isoformat(),
            "mentions": [user(one) for one in NAMES if f"<@{one}>" in text.replace("<@!", "<@")],
            "mention_roles": [str(one) for one in (BOT_ROLE, OTHER_ROLE) if f"<@&{one}>" in text],
            "attachments": [self._attachment(*file) for file in files.items()],
        }
        if reply_to:
            message["message_reference"] = {"channel_id": str(room), "message_id": str(reply_to)}
            message["referenced_message"] = self.message(reply_to)
        self._messages[room].append(message)
        return message

    def _attachment(self, name, data):
        key = str(self._new_id())
        self._files[key] = data
        url = f"http://{self._host}/files/{key}"
        return {"id": key, "filename": name, "size": len(data), "url": url, "proxy_url": url}

    def _room(self, room):
        if room not in self._rooms:
            return {"id": str(room), "type": _DM, "recipients": [user(room - dm(0))]}
        known, messages = self._rooms[room], self._messages[room]
        body = {"id": str(room), "guild_id": str(SERVER), "name": known["name"]}
        body["last_message_id"] = messages[-1]["id"] if messages else None
        if "parent" not in known:
            return body | {"type": _TEXT, "position": 0}
        metadata = {"auto_archive_duration": 60, "archive_timestamp": _LONG_AGO}
        return body | {
            "type": _THREAD,
            "parent_id": str(known["parent"]),
            "owner_id": str(ALICE),
            "message_count": len(messages),
            "member_count": 1,
            "thread_metadata": {"archived": known["archived"], **metadata},
        }

    def _server(self):
        active = [self._room(one) for one, room in self._rooms.items() if not room.get("archived")]
        me = {"user": user(BOT), "roles": [str(BOT_ROLE)], "flags": 0, "joined_at": _LONG_AGO}
        return {
            "id": str(SERVER),
            "name": "A server",
            "unavailable": False,
            "member_count": len(NAMES),
            "members": [me],
            "roles": [
                {"id": str(SERVER), "name": "@everyone"},
                {"id": str(BOT_ROLE), "name": "Wakeful", "tags": {"bot_id": str(BOT)}},
                {"id": str(OTHER_ROLE), "name": "mods"},
            ],
            "channels": [room for room in active if room["type"] == _TEXT],
            "threads": [room for room in active if room["type"] == _THREAD],
        }

    # REST

    @web.middleware
    async def _guard(self, request, handler):
        if self.before_request and (response := await self.before_request(request)) is not None:
            return response
        if not request.path.startswith("/api/"):
            return await handler(request)
        now = time.monotonic()
        self.requests.append((now, request.method, request.path))
        if not request.headers.get("User-Agent", "").startswith("DiscordBot ("):
            return self._violation("no User-Agent")
        if request.headers.get("Authorization") != f"Bot {self.token}":
            return refusal(401, 0, "401: Unauthorized")
        earlier = self.requests[-_REQUESTS_A_SECOND - 1 :]
        if len(earlier) > _REQUESTS_A_SECOND and now - earlier[0][0] < 1:
            return slow_down(1)
        if room := request.match_info.get("room"):
            if int(room) not in self._rooms and int(room) not in map(dm, NAMES):
                return refusal(404, 10003, "Unknown Channel")
            return await handler(request, int(room))
        return await handler(request)

    def _violation(self, what):
        self.violations.append(what)
        return refusal(400, 50035, "Invalid Form Body")

    async def _me(self, request):
        return _json(user(BOT))

    async def _application(self, request):
        names = {"name": "wakeful", "description": "", "icon": None, "verify_key": ""}
        access = {"bot_public": False, "bot_require_code_grant": False, "owner": user(OPERATOR)}
        flags = _CONTENT_FLAG * self.content_intent
        return _json({"id": str(BOT), "flags": flags, **names, **access})

    async def _gateway_address(self, request):
        limit = {"total": _IDENTIFIES_A_DAY, "remaining": _IDENTIFIES_A_DAY - self.identifies}
        url = f"ws://{self._host}/gateway"
        return _json({"url": url, "shards": 1, "session_start_limit": limit})

    async def _open_dm(self, request):
        return _json(self._room(dm(int((await request.json())["recipient_id"]))))

    async def _get_room(self, request, room):
        return _json(self._room(room))

    async def _archived(self, request, room):
        threads = [
            self._room(thread)
            for thread, known in self._rooms.items()
            if known.get("parent") == room and known["archived"]
        ]
        return _json({"threads": threads, "members": [], "has_more": False})

    async def _file(self, request):
        return web.Response(body=self._files[request.match_info["id"]])

    async def _type(self, request, room):
        self.typing.append(room)
        return web.Response(status=204)

    async def _history(self, request, room):
        most, after = int(request.query.get("limit", 50)), int(request.query["after"])
        if not 1 <= most <= 100 or {"before", "around"} & set(request.query):
            return self._violation(f"history of {request.query_string}")
        return _json([one for one in self._messages[room] if int(one["id"]) > after][:most][::-1])

    async def _post(self, request, room):
        asked, files = await _read_post(request)
        if problem := _fault_of(asked, files):
            return self._violation(problem)
        if self.before_post and (response := await self.before_post(room, asked)) is not None:
            return response
        left, seconds = self._spend(room)
        if left < 0:
            return slow_down(seconds)
        limits = {"Limit": _POSTS_A_WINDOW, "Remaining": left, "Reset-After": seconds}
        limits |= {"Reset": time.time() + seconds, "Bucket": "posts"}
        headers = {f"X-RateLimit-{name}": str(value) for name, value in limits.items()}
        if asked.get("enforce_nonce") and asked["nonce"] in self.nonces:
            return _json(self.nonces[asked["nonce"]], headers=headers)
        reply_to = asked.get("message_reference", {}).get("message_id")
        message = self._store(room, BOT, asked.get("content") or "", reply_to, files)
        self.nonces[asked.get("nonce")] = message
        self.posts[room].append(post := Posted(int(message["id"]), asked, files))
        if self.after_post:
            await self.after_post(room, post)
        await self.announce(post.id)
        return _json(message, headers=headers)

    def _spend(self, room):
        now = time.monotonic()
        end, left = self._windows.get(room, (0, 0))
        if end <= now:
            end, left = now + _WINDOW_SECONDS, _POSTS_A_WINDOW
        self._windows[room] = end, left - 1
        return left - 1, end - now

    # The gateway

    async def _gateway(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 41250}})
        sent = []
        async for frame in socket:
            sent = [at for at in sent if at > time.monotonic() - 60] + [time.monotonic()]
            if len(frame.data) > 4096 or len(sent) > 120:
                self.violations.append("too much sent to the gateway")
            payload = json.loads(frame.data)
            if payload["op"] == 1:
                await socket.send_json({"op": 11})
            elif payload["op"] == 2:
                await self._identify(socket, payload["d"])
            elif payload["op"] == 6:
                await self._resume(socket, payload["d"])
        return socket

    async def _identify(self, socket, given):
        self.identifies += 1
        if self.identifies > _IDENTIFIES_A_DAY:
            self.token = "reset"
            self.violations.append("too many identifies")
        if given["token"] != self.token:
            await socket.close(code=4004)
            return
        if given["intents"] & _MESSAGE_CONTENT and not self.content_intent:
            await socket.close(code=4014)
            return
        name = str(self.identifies)
        session = self._sessions[name] = _Session(given["intents"], socket)
        ready = {"user": user(BOT), "guilds": [{"id": str(SERVER), "unavailable": True}]}
        ready |= {"session_id": name, "resume_gateway_url": f"ws://{self._host}/gateway"}
        await self._dispatch(session, "READY", ready)
        await self._dispatch(session, "GUILD_CREATE", self._server())
        if self.after_identify:
            await self.after_identify()

    async def _resume(self, socket, given):
        session = self._sessions.get(given["session_id"])
        if session is None:
            await socket.send_json({"op": 9, "d": False})
            return
        self.resumes += 1
        session.socket = socket
        for event in session.events[given["seq"] :]:
            await socket.send_json(event)
        await self._dispatch(session, "RESUMED", {})

    async def _dispatch(self, session, kind, body):
        session.events.append({"op": 0, "t": kind, "s": len(session.events) + 1, "d": body})
        with suppress(ConnectionError):
            await session.socket.send_json(session.events[-1])


async def _read_post(request):
    if request.content_type == "application/json":
        return await request.json(), {}
    form = await request.post()
    uploads = [part for name, part in form.items() if name.startswith("files[")]
    files = {part.filename: await asyncio.to_thread(part.file.read) for part in uploads}
    return json.loads(form["payload_json"]), files


def _fault_of(asked, files):
    text, pings = asked.get("content") or "", asked.get("allowed_mentions")
    faults = {
        "over 2,000 characters": len(text.encode("utf-16-le")) > 4000,
        "an empty message": not text.strip() and not files,
        "over 10 files": len(files) > 10,
        "a nonce over 25 characters": len(str(asked.get("nonce", ""))) > 25,
        "may ping anyone": pings is None or any(map(pings.get, ("parse", "users", "roles"))),
    }
    return next((fault for fault, found in faults.items() if found), None)
