"""The state folder, and the note in it by which local clients find the running gateway."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from pilothouse.errors import PilothouseError

DEMO_PREFIX = "pilothouse-demo-"


class GatewayNote(msgspec.Struct, frozen=True):
    pid: int
    url: str
    token: str
    pin: str | None = None


class StateFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.config = self.path / "pilothouse.json5"
        self.database = self.path / "pilothouse.db"
        self.token = self.path / "token"
        self.lock = self.path / "gateway.lock"
        self.note = self.path / "gateway.json"
        self.node_key = self.path / "node.key"
        self.membership = self.path / "node.json"
        self.agent_codex_home = self.path / "agents" / "main" / "codex-home"
        self.backups = self.path.parent / f"{self.path.name}-backups"
        self.replaced = self.path / "replaced"
        self.search = self.path / "search"
        self.model = self.path / "model"
        self.snapshots = self.path / "snapshots"
        self.parcels = self.path / "parcels"
        self.worktrees = self.path / "worktrees"
        self.workspace = self.path / "agents" / "main" / "workspace"

    @classmethod
    def default(cls) -> "StateFolder":
        if home := os.environ.get("PILOTHOUSE_HOME", "").strip():
            path = Path(home).expanduser()
        else:
            path = _usual_path()
        if path.is_symlink() and not path.exists():  # A new one would lack its configuration.
            raise PilothouseError(
                f"The state folder {path} is a link to a folder that does not exist. "
                "Put that back, or remove the link."
            )
        require_utf8(path.resolve(), "The state folder")
        return cls(path)

    @classmethod
    def usual(cls) -> "StateFolder":
        """Give the folder that is used when PILOTHOUSE_HOME names none."""
        return cls(_usual_path())

    def private(self) -> list[Path]:
        """Give what no turn may read: each file at the top, and all copies of anything."""
        with suppress(OSError):
            files = [path for path in self.path.iterdir() if path.is_file()]
            return [*files, self.replaced, self.backups, self.search, self.snapshots, self.parcels]
        return []

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A turn is kept only from what exists as it starts, and these may be filled later.
        is_demo = self.path.name.startswith(DEMO_PREFIX)  # That leaves nothing behind.
        for folder in (
            self.search,
            self.snapshots,
            self.parcels,
            *(() if is_demo else (self.replaced, self.backups)),
        ):
            with suppress(OSError):
                folder.mkdir(mode=0o700)

    def stored_token(self) -> str:
        return self.token.read_text("utf-8-sig").strip() if self.token.exists() else ""

    def running_gateway(self) -> GatewayNote | None:
        try:
            note = msgspec.json.decode(self.note.read_bytes(), type=GatewayNote)
            if os.name == "posix":
                # After a crash, whoever has the port now must not be sent our token.
                os.kill(note.pid, 0)
        except (OSError, msgspec.DecodeError):
            return None
        return note


def require_utf8(path: Path, what: str) -> None:
    """Paths go to Codex and to clients in JSON, which cannot hold any other."""
    shown = os.fsencode(path).decode(errors="backslashreplace")
    if shown != str(path):
        raise PilothouseError(f"{what}, {shown}, has a name that is not UTF-8. Rename it.")


def _usual_path() -> Path:
    import platformdirs

    return platformdirs.user_data_path("pilothouse", appauthor=False)


def token_in_environment() -> str:
    return os.environ.get("PILOTHOUSE_TOKEN", "").strip()


def demo_folders() -> list[Path]:
    """Find this user's demos, running or killed."""
    import tempfile

    found = Path(tempfile.gettempdir()).glob(f"{DEMO_PREFIX}*")
    return [path for path in found if os.name != "posix" or path.lstat().st_uid == os.getuid()]


def write_atomically(path: Path, content: bytes, mode: int = 0o600) -> None:
    import tempfile

    with suppress(OSError):
        if path.read_bytes() == content:  # So a node can log in again on a full disk.
            path.chmod(mode)
            return
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        draft.chmod(mode)
        draft.replace(path)
    except OSError as error:  # A failed write names no file.
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def is_demo_running() -> bool:
    """Say whether commands go to a demo, which they do when the user's own gateway is not up."""
    folders = [] if StateFolder.default().running_gateway() else demo_folders()
    return any(StateFolder(folder).running_gateway() for folder in folders)
