"""What the user's own Codex configuration forbids in a folder. What it widens is left behind."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from pilothouse.agents.codex.appserver.native import Settings
from pilothouse.agents.codex.appserver.policy import (
    FOLDER,
    READ_ONLY,
    TEMPORARY,
    WORKSPACE,
    WORKSPACE_RULES,
    Profile,
    ThreadPolicy,
    without_writes,
)
from pilothouse.agents.driver import Policy
from pilothouse.config.schema import APPROVAL_POLICIES, SANDBOXES
from pilothouse.protocol.shape import JsonObject
from pilothouse.store.host.binding import Ceiling

_DENYING = ("deny", "none")


@dataclass(frozen=True)
class Restrictions:
    ceiling: Ceiling = field(default_factory=Ceiling)
    profile: Profile = field(default_factory=Profile)
    granular: JsonObject | None = None
    """An approval policy that refuses some kinds of request without asking."""

    def applied_to(self, policy: Policy) -> ThreadPolicy:
        profile = self.profile
        if not policy.may_write_temporary:
            temporary = {p: rule for p, rule in profile.filesystem.items() if p in TEMPORARY}
            profile = replace(profile, filesystem=profile.filesystem | without_writes(temporary))
        is_users = policy.approval == "on-request" and not policy.is_approval_explicit
        approval = self.granular if self.granular and is_users else policy.approval
        return ThreadPolicy(policy.sandbox, approval, profile, policy.hidden)

    def __and__(self, other: "Restrictions") -> "Restrictions":
        """Two profiles cannot be combined, so the other stands, with our denials."""
        ours, theirs = self.ceiling, other.ceiling
        first, second = other.profile, self.profile
        if first == Profile():
            first, second = second, first
        return Restrictions(
            Ceiling(ours.read_only or theirs.read_only, ours.asks_always or theirs.asks_always),
            replace(first, filesystem=_with_denials(first.filesystem, second.filesystem)),
            self.granular or other.granular,
        )


def set_by(settings: Settings, cwd: str) -> Restrictions:
    profile, may_write = _profile(settings)
    asked, chosen = settings.approval_policy, settings.default_permissions
    ceiling = Ceiling(
        read_only=settings.sandbox_mode == "read-only" or chosen == READ_ONLY or not may_write,
        asks_always=asked == "untrusted" or (asked is None and _is_untrusted(settings, cwd)),
    )
    return Restrictions(ceiling, profile, asked if isinstance(asked, dict) else None)


def is_wider(policy: ThreadPolicy, *, than: ThreadPolicy) -> bool:
    def levels(each: ThreadPolicy) -> tuple[int, int]:
        approval = each.approval if isinstance(each.approval, str) else "on-request"
        return SANDBOXES.index(each.sandbox), APPROVAL_POLICIES.index(approval)

    return any(ours > theirs for ours, theirs in zip(levels(policy), levels(than), strict=True))


def _profile(settings: Settings) -> tuple[Profile, bool]:
    """Give the rules for a turn that may write in its folder, and whether the user's allow that."""
    name, known = settings.default_permissions, dict(settings.permissions or {})
    lineage = []
    while name in known:
        lineage.append(known.pop(name))
        name = lineage[-1].extends
    if not lineage:
        older = settings.sandbox_workspace_write
        excluded = (older.exclude_slash_tmp, older.exclude_tmpdir_env_var) if older else ()
        closed = {path: "read" for path, is_so in zip(TEMPORARY, excluded, strict=False) if is_so}
        return Profile(filesystem=WORKSPACE_RULES | closed), True
    rules = WORKSPACE_RULES if name == WORKSPACE else {}
    roots: dict[str, bool] = {}
    for each in reversed(lineage):
        rules = _merged(rules, each.filesystem or {})
        roots |= each.workspace_roots or {}
    in_folder = _by_subpath(rules.get(FOLDER, {}))
    may_write = "write" in in_folder.values()
    further_roots = {root: in_folder for root, is_on in roots.items() if is_on}
    kept = {path: rules[path] for path in TEMPORARY if path in rules}
    kept[FOLDER] = in_folder if may_write else in_folder | {".": "write"}
    return Profile(name, without_writes(further_roots | rules) | kept, is_users=True), may_write


def _merged(parent: JsonObject, child: JsonObject) -> JsonObject:
    both = {
        path: _merged(parent[path], rule)
        for path, rule in child.items()
        if isinstance(rule, dict) and isinstance(parent.get(path), dict)
    }
    return parent | {path: rule for path, rule in child.items() if rule is not None} | both


def _with_denials(rules: JsonObject, others: JsonObject) -> JsonObject:
    found = dict(rules)
    for path, rule in others.items():
        if rule in _DENYING:
            found[path] = rule
        elif isinstance(rule, dict) and found.get(path) not in _DENYING:
            within = _with_denials(_by_subpath(found.get(path, {})), rule)
            found |= {path: within} if within else {}
    return found


def _by_subpath(rule: str | JsonObject) -> JsonObject:
    return rule if isinstance(rule, dict) else {".": rule}


def _is_untrusted(settings: Settings, cwd: str) -> bool:
    """Codex asks before every command in a project that the user marked so."""
    projects = settings.projects or {}
    listed = (projects[str(folder)] for folder in _project_folders(cwd) if str(folder) in projects)
    return next((project.trust_level == "untrusted" for project in listed), False)


def _project_folders(cwd: str) -> Iterator[Path]:
    """Give a folder and its repository's root, which for a worktree is the main one's."""
    folder = Path(cwd).resolve()
    yield from (Path(cwd), folder)
    if root := next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None):
        yield root
        with suppress(OSError, UnicodeError, IndexError):
            named = (root / ".git").read_text("utf-8").removeprefix("gitdir:").strip()
            yield (root / named).resolve().parents[2]  # It is MAIN/.git/worktrees/NAME.
