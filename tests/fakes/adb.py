"""An adb server on loopback with one scripted device, and the screens that it shows."""

import asyncio
import re
import shlex
from dataclasses import dataclass, field
from xml.etree import ElementTree

APP = "com.example.mail"
LAUNCHER = ["-a", "android.intent.action.MAIN", "-c", "android.intent.category.LAUNCHER"]
# Words and quotes in which a shell expands nothing, and `&&` between commands.
_LITERAL = re.compile(r"""(?: && |[\w@%+=:,./ -]|'[^']*'|"'")*""", re.ASCII)


def view(kind, text="", *children, at=(0, 0, 1000, 2000), name="", app=APP, **attributes):
    """One node of a dump. `attributes` are such as `clickable=True` and `content_desc="Send"`."""
    node = ElementTree.Element(
        "node",
        {
            "text": text,
            "resource-id": name and f"{app}:id/{name}",
            "class": f"android.widget.{kind}",
            "package": app,
            "enabled": "true",
            "bounds": "[{},{}][{},{}]".format(*at),
        },
    )
    for key, value in attributes.items():
        node.set(key.replace("_", "-"), str(value).lower() if isinstance(value, bool) else value)
    node.extend(children)
    return node


def dump(*views, app=APP):
    hierarchy = ElementTree.Element("hierarchy", rotation="0")
    hierarchy.append(view("FrameLayout", "", *views, app=app))
    return ElementTree.tostring(hierarchy, "utf-8", xml_declaration=True)


@dataclass
class FakeAdb:
    """Shows `screen`, and after each action the next of `upcoming`, if there is one.

    `actions` holds the words of each command that acted, and `typed` what `input text` made of
    its own. After `answers` more shell requests, one is carried out and then `failure` follows:
    "cut" or "hang". A command that a shell would expand fails the test when the block ends.
    """

    screen: bytes
    upcoming: list = field(default_factory=list)
    serials: list = field(default_factory=lambda: ["emulator-5554"])
    actions: list = field(default_factory=list)
    typed: str = ""
    status: int = 0
    answers: float = float("inf")
    failure: str = "cut"

    async def __aenter__(self):
        self._errors = []
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *exception):
        self.stop()
        if self._errors:
            raise self._errors[0]

    def stop(self):
        self._server.close()

    async def _serve(self, reader, writer):
        try:
            await self._converse(reader, writer)
            await writer.drain()
        except ConnectionError:
            pass  # The client has gone, as it may.
        except Exception as error:
            self._errors.append(error)
        finally:
            writer.close()

    async def _converse(self, reader, writer):
        service = await _request(reader)
        if service == "host:devices":
            writer.write(b"OKAY" + _block("".join(f"{each}\tdevice\n" for each in self.serials)))
            return
        assert service.startswith("host:transport:"), service
        if (serial := service.removeprefix("host:transport:")) not in self.serials:
            writer.write(b"FAIL" + _block(f"device '{serial}' not found"))
            return
        writer.write(b"OKAY")
        output = self._shell(await _request(reader))
        writer.write(b"OKAY")
        self.answers -= 1
        if self.answers >= 0:
            writer.write(output + b" status=%d\r\n" % self.status)
        elif self.failure == "hang":
            await reader.read()

    def _shell(self, service):
        script = re.fullmatch(r'shell:(.*); echo " status=\$\?"', service, re.DOTALL)[1]
        assert _LITERAL.fullmatch(script), f"the shell would interpret {script!r}"
        words, output = shlex.split(script), b""
        while words[:2] == ["input", "text"] and words[3:4] == ["&&"]:
            output += self._run(words[:3])
            del words[:4]
        return output + self._run(words)

    def _run(self, words):
        match words:
            case ["uiautomator", "dump", "/dev/tty"]:
                return self.screen + b"UI hierchary dumped to: /dev/tty\r\n"
            case ["cmd", "package", "resolve-activity", "--brief", *intent, package]:
                assert intent == LAUNCHER
                found = f"priority=0 isDefault=false\r\n{APP}/.Main$Inbox"
                return f"{found if package == APP else 'No activity found'}\r\n".encode()
            case ["input", "text", text]:
                self.typed += text.replace("%s", " ")
            case ["input", "tap", _, _] | ["input", "swipe", _, _, _, _, _]:
                assert all(word.isdigit() for word in words[2:])
            case ["input", "keyevent", key]:
                assert key.startswith("KEYCODE_")
            case _:
                assert words[:-1] == ["am", "start", "-W", *LAUNCHER, "-n"], words
        self.actions.append(words)
        if self.upcoming:
            self.screen = self.upcoming.pop(0)
        return b""


async def _request(reader):
    size = int(await reader.readexactly(4), 16)
    assert size <= 4096, "older devices take no longer request"
    return (await reader.readexactly(size)).decode()


def _block(text):
    return b"%04x%s" % (len(text), text.encode())
