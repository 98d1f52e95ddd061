"""With `WAKEFUL_URL`, commands go to another machine's gateway. Some cannot."""

import os

from wakeful.errors import RefusedError

# These work on a home's files or processes, and must not seem to act on the remote installation.
_ON_A_HOME = {"backup", "restore", "doctor", "mcp", "packages", "setup", "restart", "service"}


def refuse_if_remote(command: str | None) -> None:
    if command in _ON_A_HOME and os.environ.get("WAKEFUL_URL"):
        raise RefusedError(
            f"`wakeful {command}` works on this machine's home, and WAKEFUL_URL names a gateway "
            "elsewhere. Unset it, or run the command there, as with `kubectl exec`."
        )
