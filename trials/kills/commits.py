"""A repository on each machine, in which its user has work of their own, and the verdict on it."""

from tests.kit.repository import Repo

_USERS_WORK = ["MM mine", "?? untracked"]


def make_repository(path):
    """Its slow hook gives a kill time to fall in a commit."""
    repo = Repo(path, {"mine": "Committed\n"})
    repo.write({".git/hooks/pre-commit": "#!/bin/sh\nsleep 0.3\n", "untracked": "New\n"})
    repo.sh("chmod +x .git/hooks/*; echo Staged > mine; git add mine; echo Unstaged > mine")
    return repo


def faults(ledger, machine):
    """Each acknowledged file was committed once, and the user's own work is as it was."""
    repo = machine.repository
    subjects = repo.git("log", "--format=%s", "main").splitlines()
    for name in ledger.merged[machine.name]:
        if subjects.count(name) != 1 or not (repo.path / name).exists():
            yield f"{name} is in {subjects.count(name)} commits on the {machine.name}, or is lost"
    left = repo.git("status", "--short").splitlines()
    versions = repo.git("show", "@:mine", ":mine"), (repo.path / "mine").read_text()
    if (left, versions) != (_USERS_WORK, ("Committed\nStaged", "Unstaged\n")):
        yield f"The user's work on the {machine.name} has changed: {left}, {versions}"
    yield from (f"{lock} is left" for lock in (repo.path / ".git").rglob("*.lock"))
    if damage := repo.git("fsck", "--no-dangling", check=False):
        yield f"The repository on the {machine.name} is damaged: {damage}"
