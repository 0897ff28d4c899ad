"""A Git repository of the test's own."""

import hashlib
import os
import subprocess
from pathlib import Path

_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
}


class Repo:
    def __init__(self, path, files=None, *options):
        """With `files` it has a first commit."""
        path.mkdir(parents=True, exist_ok=True)
        self.path = path
        self.git("init", "--initial-branch=main", *options)
        self.git("config", "gc.auto", "0")
        self.git("config", "user.name", "Test")
        self.git("config", "user.email", "test@example.invalid")
        if files:
            self.commit(files)

    @classmethod
    def at(cls, path):
        """Give a repository or a worktree that exists already."""
        found = cls.__new__(cls)
        found.path = Path(path)
        return found

    def git(self, *arguments, check=True):
        done = subprocess.run(
            ["git", *arguments], cwd=self.path, env=_ENV, capture_output=True, check=False
        )
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout.decode(errors="replace").rstrip("\n")

    def sh(self, script):
        subprocess.run(["sh", "-ec", script], cwd=self.path, env=_ENV, check=True)

    def write(self, files):
        for name, content in files.items():
            (file := self.path / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "--force", "--", *(f":(literal){name}" for name in files))
        self.git("commit", "--message", message)

    def fingerprint(self, inside="."):
        """Give every file's mode and content, but for those of Git itself unless it is named."""
        top = self.path / inside
        return {
            str(file.relative_to(top)): (
                file.lstat().st_mode,
                file.readlink()
                if file.is_symlink()
                else hashlib.sha256(file.read_bytes()).digest(),
            )
            for file in top.rglob("*")
            if (file.is_symlink() or file.is_file()) and ".git" not in file.relative_to(top).parts
        }
