"""Finds an import that a change adds, and that leads back to the importing file."""

from __future__ import annotations

from .project import Project

MOST_FILES = 50


def closed_by(path: str, new: Project, old: Project) -> str | None:
    """The file that `path` newly imports, if that imports `path` in turn."""
    for start in sorted(_imported(new, path) - _imported(old, path)):
        waiting, seen = [start], {start}
        while waiting and len(seen) < MOST_FILES:
            found = _imported(new, waiting.pop(0))
            if path in found:
                return start
            waiting += sorted(found - seen)
            seen |= found
    return None


def _imported(project: Project, path: str) -> set[str]:
    sources = (source for group in project.module(path).imports.values() for source in group)
    return {home for source in sources for home, _ in project.imported(path, source)} - {path}
