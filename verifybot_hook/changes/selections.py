"""The ways to say what to test: the index, a range of commits, the working tree, named files or a snippet."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..config import Config
from ..errors import VerifyBotError
from . import history, states
from .change import Change, build
from .layout import PROJECT_FILES, is_wanted
from .repository import Entry, Repository, find_root
from .targets import ChangeRequest
from .tree import Tree

SNIPPET = "snippet.py"
Files = Iterable[str | os.PathLike[str]]


def staged(cwd: Path, config: Config, files: Files | None = None, excluded: Iterable[str] = ()) -> Change:
    """The index against HEAD, or the range that pre-commit names before a push."""
    repository = _open(cwd)
    start, end = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    if start and end:
        # As pre-commit does, compare the two ends when they share no history.
        return between(cwd, config, repository.merge_base(start, end) or start, end, files)
    if unmerged := sorted(repository.status.unmerged):
        raise VerifyBotError(f"{unmerged[0]} has a merge conflict. Resolve it, and `git add` the file.")
    parents = [commit for commit in (repository.commit("HEAD"), *repository.merging()) if commit]
    only = _named(repository, cwd, files)
    # A merge without conflicts has no MERGE_HEAD yet when its hook runs.
    incoming = [name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")]
    if incoming and len(parents) == 1:
        unnamed = set(history.staged_paths(repository.root)) - only if only is not None else set()
        request = _whole_merge(repository, config, None, [*parents, *incoming])
        return replace(build(_without(request, unnamed.union(excluded))), is_commit=True)
    request = _without(_compare(repository, config, None, parents, only), excluded)
    # In a merge, pre-commit also names files that were taken whole from one side.
    unstaged = set(request.only or ()) - set(request.changed) if len(parents) < 2 else set()
    whole = {path: () for path in sorted(unstaged) if is_wanted(path, config)}
    if whole and not request.changed:
        request = replace(request, new=states.working(repository, whole))
    elif whole:
        on_disk = states.working(repository, whole)
        request = replace(request, new=request.new.with_files({path: on_disk.read(path) for path in whole}))
    return replace(build(replace(request, whole=whole)), is_commit=True)


def amended(cwd: Path, config: Config, excluded: Iterable[str] = ()) -> Change | None:
    """The index against HEAD's parent, with HEAD's message. None if HEAD has no parent."""
    repository = _open(cwd)
    if not (parent := repository.commit("HEAD^")):
        return None
    request = _without(_compare(repository, config, None, [parent], None), excluded)
    return replace(build(replace(request, description=repository.messages(parent, "HEAD"))), is_commit=True)


def since(cwd: Path, config: Config, base: str, files: Files | None = None) -> Change:
    fork_point = _open(cwd).merge_base(base, "HEAD")
    if fork_point is None:
        raise VerifyBotError(
            f"{base} and HEAD share no history here. In a shallow clone, run `git fetch --unshallow`."
        )
    return between(cwd, config, fork_point, "HEAD", files)


def between(
    cwd: Path, config: Config, old_rev: str | None, new_rev: str, files: Files | None = None
) -> Change:
    """Needs only the two commits. With no `old_rev`, every function is new."""
    repository = _open(cwd)
    parents, new = (
        [repository.required_commit(old_rev)] if old_rev else [],
        repository.required_commit(new_rev),
    )
    request = _compare(repository, config, new, parents, _named(repository, cwd, files))
    return build(replace(request, description=repository.messages(parents[0], new) if parents else ""))


def snapshot(cwd: Path, config: Config, commit: str, excluded: Iterable[str] = ()) -> Change:
    """A commit against its parent. No edit or checkout in the working tree can reach either side."""
    repository = _open(cwd)
    parents = repository.git("rev-parse", f"{commit}^@").decode().split()
    if len(parents) > 1:
        request = _whole_merge(repository, config, commit, parents)
    else:
        request = _compare(repository, config, commit, parents, None)
    request = replace(
        request,
        new=states.frozen(request.new),
        old=request.old and states.frozen(request.old),
        merged=[states.frozen(tree) for tree in request.merged],
        description=repository.messages(parents[0], commit) if parents else "",
    )
    return build(_without(request, excluded))


def state(cwd: Path, config: Config, revision: str | None) -> Change:
    """A commit, or with None the index, to run tests and scripts in. It has no targets."""
    repository = _open(cwd)
    commit = (
        repository.required_commit(revision) if revision and revision != "HEAD" else repository.commit("HEAD")
    )
    entries = repository.entries(commit) if commit and revision else repository.index
    return build(
        ChangeRequest(config=config, new=states.frozen(states.recorded(repository, entries, commit)))
    )


def worktree(cwd: Path, config: Config, files: Files | None = None) -> Change:
    repository = _open(cwd)
    status, index = repository.status, repository.index
    parents = [commit for commit in (repository.commit("HEAD"), *repository.merging()) if commit]
    only = _named(repository, cwd, files)
    new = states.working(repository)
    # Only git knows how line endings and filters apply, so it decides what is modified.
    unknown = status.modified | status.unmerged
    entries = {
        path: index[path] if path in index and path not in unknown else ("", "") for path in new.tracked
    }
    earlier = [repository.entries(commit) for commit in parents]
    changed = _differences(entries, earlier)
    old, others = _parents(repository, parents, earlier, changed)
    # Held in memory: an editor may save again while we work, and the verdict must be of what was hashed.
    new = new.with_files({p: new.read(p) for p in changed if p.endswith(".py") and not new.is_link(p)})
    whole = {path: () for path in sorted((only or set()) - set(changed)) if is_wanted(path, config)}
    return build(
        ChangeRequest(
            config=config, new=new, old=old, other_parents=others, changed=changed, only=only, whole=whole
        )
    )


def named(cwd: Path, config: Config, specs: Files) -> Change:
    """Each spec is a file, a folder or FILE::NAME. A file that is named outright is never excluded."""
    wanted = [_split(cwd, os.fspath(spec)) for spec in specs]
    root = _root_of(cwd.resolve(), [place for place, _ in wanted])
    files = {place.relative_to(root).as_posix() for place, _ in wanted if place.is_file()}
    in_git = find_root(root) == root
    tree = states.working(Repository(root), files) if in_git else states.loose_folder(root, files)
    whole: dict[str, list[str]] = {}
    for place, name in wanted:
        path = place.relative_to(root).as_posix()
        if place.is_file():
            everything = not name or whole.get(path) == []
            whole[path] = [] if everything else [*whole.get(path, ()), name]
            continue
        inside = [file for file in _below(tree, path) if is_wanted(file, config)]
        if not inside:
            raise VerifyBotError(
                f"{path} has no Python files that are not tests, ignored or excluded. Name a file instead."
            )
        whole.update({file: [] for file in inside})
    tree = tree.with_files({path: tree.read(path) for path in whole if not tree.is_link(path)})
    return build(ChangeRequest(config=config, new=tree, whole=whole))


def from_source(text: bytes, folder: Path, config: Config) -> Change:
    """In a repository the snippet can import the project. Elsewhere it sees nothing of the folder."""
    root = find_root(folder)
    tree = states.working(Repository(root)) if root else Tree(folder.resolve(), set(), on_disk=False)
    return build(ChangeRequest(config=config, new=tree.with_files({SNIPPET: text}), whole={SNIPPET: ()}))


def _open(cwd: Path) -> Repository:
    root = find_root(cwd)
    if root is None:
        raise VerifyBotError(
            f"{cwd} is not in a git repository. Run this inside one, or use `verifybot verify FILE`."
        )
    return Repository(root)


def _compare(
    repository: Repository,
    config: Config,
    newer: str | None,
    parents: Sequence[str],
    only: frozenset[str] | None,
) -> ChangeRequest:
    """`newer` is a commit, or None for the index."""
    entries = repository.entries(newer) if newer else repository.index
    earlier = [repository.entries(commit) for commit in parents]
    changed = _differences(entries, earlier)
    old, others = _parents(repository, parents, earlier, changed)
    new = states.recorded(repository, entries, newer or next(iter(parents), None), changed)
    return ChangeRequest(config=config, new=new, old=old, other_parents=others, changed=changed, only=only)


def _whole_merge(
    repository: Repository, config: Config, newer: str | None, parents: list[str]
) -> ChangeRequest:
    """Two sides that are each sound may break each other. The smaller one's work is the change."""
    requests = [_compare(repository, config, newer, [parent], None) for parent in parents]
    smallest, *others = sorted(requests, key=lambda request: len(request.changed))
    return replace(smallest, merged=[request.old for request in others if request.old])


def _without(request: ChangeRequest, excluded: Iterable[str]) -> ChangeRequest:
    only = frozenset(request.changed).difference(excluded)
    return request if len(only) == len(request.changed) else replace(request, only=only)


def _parents(
    repository: Repository,
    commits: Sequence[str],
    earlier: Sequence[Mapping[str, Entry]],
    changed: Sequence[str],
) -> tuple[Tree | None, list[Tree]]:
    trees = [
        states.recorded(repository, entries, commit, changed)
        for commit, entries in zip(commits, earlier, strict=True)
    ]
    return trees[0] if trees else None, trees[1:]


def _differences(entries: Mapping[str, Entry], earlier: Sequence[Mapping[str, Entry]]) -> list[str]:
    """In a merge, a file that was taken whole from either side is not this commit's work."""
    by_parent = [{path for path, _ in entries.items() ^ parent.items()} for parent in earlier or [{}]]
    return sorted(set.intersection(*by_parent))


def _named(repository: Repository, cwd: Path, files: Files | None) -> frozenset[str] | None:
    """Paths from the root, with folders replaced by the tracked files in them."""
    if files is None:
        return None
    paths: set[str] = set()
    for file in files:
        place = _absolute(cwd, os.fspath(file))
        if not place.is_relative_to(repository.root):
            raise VerifyBotError(f"{file} is outside the repository. Use `verifybot verify` for it.")
        path = place.relative_to(repository.root).as_posix()
        if place.is_dir():
            prefix = "" if path == "." else f"{path}/"
            known = (*repository.index, *repository.untracked_files())
            paths |= {path, *(inside for inside in known if inside.startswith(prefix))}
        elif os.path.lexists(place) or path in repository.index or "PRE_COMMIT" in os.environ:
            paths.add(path)
        else:
            raise VerifyBotError(f"there is no file {file}. Check the path.")
    return frozenset(paths)


def _absolute(cwd: Path, name: str) -> Path:
    """Links are resolved in its folders only, as git knows a linked file by the link's name."""
    place = Path(os.path.abspath(cwd / name))
    return place.parent.resolve() / place.name


def _split(cwd: Path, spec: str) -> tuple[Path, str]:
    path, _, name = spec.partition("::")
    place = Path(os.path.realpath(cwd / path))
    if not os.path.exists(place):
        raise VerifyBotError(f"there is no file {path}. Give a file, a folder or FILE::NAME.")
    if place.is_dir() and name:
        raise VerifyBotError(f"{path} is a folder. Name the file that holds {name}.")
    if not place.is_dir() and (place.suffix != ".py" or not place.is_file()):
        raise VerifyBotError(
            f"{path} is not a .py file. For other source, use `verifybot verify - < {path}`."
        )
    return place, name.replace("::", ".").strip()


def _root_of(cwd: Path, places: Sequence[Path]) -> Path:
    """The repository that holds them, else their project, else the folder that they are imported from."""
    if not places:
        raise VerifyBotError("there is nothing to verify. Give a file, a folder or FILE::NAME.")
    common = Path(os.path.commonpath([place if place.is_dir() else place.parent for place in places]))
    if root := find_root(common):
        return root
    while (common / "__init__.py").is_file() and common != common.parent:
        common = common.parent
    vast = {Path(os.path.expanduser("~")).resolve(), Path(common.anchor)}
    for folder in (common, *common.parents):
        if folder not in vast and (folder == cwd or any((folder / name).is_file() for name in PROJECT_FILES)):
            return folder
    return common


def _below(tree: Tree, folder: str) -> list[str]:
    return [path for path in tree.paths if folder == "." or path.startswith(f"{folder}/")]
