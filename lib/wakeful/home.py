"""The folder that holds one installation.

Every command waits for this module, so what few of them need is imported where it is used.
"""

import hashlib
import os
import stat
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from wakeful.errors import RefusedError

# A Unix socket's whole path must fit in 104 bytes on macOS.
_LONGEST_RUN_FOLDER = 80
# gRPC and Postgres each give these a meaning in a socket's address.
_NOT_IN_AN_ADDRESS = frozenset(",%#?:")


class Home(NamedTuple):
    path: Path
    # Replicas that share a home across machines keep these two outside it.
    config_folder: Path | None = None
    run_folder: Path | None = None

    @classmethod
    def find(cls) -> "Home":
        chosen = os.environ.get("WAKEFUL_HOME") or _default_folder()
        apart = map(os.environ.get, ("WAKEFUL_CONFIG_DIR", "WAKEFUL_RUN_DIR"))
        folders = (Path(folder).resolve() if folder else None for folder in apart)
        return cls(Path(chosen).expanduser().resolve(), *folders)

    @property
    def config(self) -> Path:
        return (self.config_folder or self.path) / "wakeful.toml"

    @property
    def token(self) -> Path:
        return self.path / "token"

    @property
    def workspaces(self) -> Path:
        return self.path / "workspaces"

    @property
    def packages(self) -> Path:
        return self.path / "packages"

    @property
    def signing_key(self) -> Path:
        return self.path / "signing.key"

    @property
    def run(self) -> Path:
        """The private folder for sockets and locks."""
        inside = self.run_folder or self.path / "run"
        if len(bytes(inside)) <= _LONGEST_RUN_FOLDER and _NOT_IN_AN_ADDRESS.isdisjoint(str(inside)):
            return inside
        name = hashlib.sha256(bytes(self.path)).hexdigest()[:16]
        return Path(f"/tmp/wakeful-{os.getuid()}-{name}")

    @property
    def embedded_database_url(self) -> str:
        return f"postgresql://wakeful@/postgres?host={quote(str(self.run))}&port=5432"

    @property
    def not_running(self) -> str:
        return f"Wakeful is not running for {self.path}. Start it with `wakeful up`."

    def create(self) -> None:
        """Make the folders and the token, if they are not there yet."""
        import secrets

        try:
            for folder in (self.path, self.workspaces, self.packages, self.run):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.token.exists():
                write_private(self.token, secrets.token_urlsafe(32) + "\n", replace=False)
        except OSError as error:
            raise RefusedError(
                f"Cannot use {self.path} as the home: {error.strerror}. "
                "Set WAKEFUL_HOME to a folder that you can write to."
            ) from error
        if not self.run_is_private():
            raise RefusedError(f"Other users can reach {self.run}. Remove it and start again.")

    def run_is_private(self) -> bool:
        """Whether the sockets in `run` can only be this user's."""
        if not self.run.is_dir():
            return False
        found = self.run.lstat()
        return found.st_uid == os.geteuid() and not stat.S_IMODE(found.st_mode) & 0o077


def _default_folder() -> str:
    import platformdirs

    return platformdirs.user_data_dir("wakeful")


def write_private(path: Path, text: str, *, replace: bool = True) -> None:
    """Write a file that only its owner can read, and that is never seen half written."""
    import tempfile

    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        with draft.open("w", encoding="utf-8", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if replace:
            draft.replace(path)
            return
        try:
            path.hardlink_to(draft)
        except FileExistsError:
            return  # Another process got there first, and all must agree on one.
