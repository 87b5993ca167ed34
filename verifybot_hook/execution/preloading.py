"""Chooses the installed packages that are worth importing once for all workers."""

from __future__ import annotations

import re
import sys
from collections import Counter
from collections.abc import Sequence, Set
from posixpath import basename

from ..changes import Tree, is_test_path
from ..changes.layout import distance
from .fork_server import Preload

# Slow to import, and the same whenever they are imported: they read no settings and start no threads.
# Each has the modules to import in its name. With none, those that the project names are taken.
SHAREABLE: dict[str, tuple[str, ...]] = {
    "django": (
        "django.test",
        "django.db.migrations.executor",
        "django.views.generic",
        "django.contrib.admin",
    ),
    "fastapi": ("fastapi", "fastapi.testclient"),
    **dict.fromkeys(
        ("aiohttp", "click", "flask", "flask_sqlalchemy", "httpx", "jinja2", "numpy", "pandas"), ()
    ),
    **dict.fromkeys(("pydantic", "requests", "scipy", "sqlalchemy", "sqlmodel", "starlette", "typer"), ()),
    **dict.fromkeys(("alembic", "babel", "boto3", "celery", "cryptography", "marshmallow", "rich"), ()),
    **dict.fromkeys(("matplotlib", "seaborn", "sklearn", "statsmodels", "wtforms", "xarray", "yaml"), ()),
    "pytest": ("pytest",),
}
# On macOS, importing numpy calls Accelerate, and matplotlib may start Cocoa. Neither survives a fork.
UNSHAREABLE_ON_MACOS = {
    "numpy",
    "pandas",
    "scipy",
    "matplotlib",
    "seaborn",
    "sklearn",
    "statsmodels",
    "xarray",
}
IMPORT = re.compile(rb"^(?:from|import) ((%b)\b[\w.]*)" % "|".join(SHAREABLE).encode(), re.MULTILINE)
MOST_READ = 60


def preload_for(tree: Tree, files: Sequence[str], with_pytest: bool) -> Preload:
    homes = set(files[:20])
    sources = [path for path in tree.paths if path.endswith(".py")]
    conftests = [path for path in sources if basename(path) == "conftest.py"][:5]
    others = (path for path in sources if not is_test_path(path))
    nearby = sorted(others, key=lambda path: min((distance(path, home) for home in homes), default=0))[
        :MOST_READ
    ]
    tree.preload(read := list(dict.fromkeys([*sorted(homes), *conftests, *nearby])))
    named: dict[str, str] = {}
    weights: Counter[str] = Counter()
    for path in read:
        found = {module.decode(): top.decode() for module, top in IMPORT.findall(tree.read(path) or b"")}
        named |= found
        sure = path in homes or path in conftests or len(read) < MOST_READ / 2
        weights.update(dict.fromkeys(found.values(), 3 if sure else 1))
    own_names = {_top_name(path, tree.tracked) for path in sources}
    left_out = own_names | UNSHAREABLE_ON_MACOS if sys.platform == "darwin" else own_names
    wanted = {module: top for module, top in named.items() if weights[top] >= 3 and top not in left_out}
    modules = [each for module, top in wanted.items() for each in SHAREABLE[top] or (module,)]
    if "matplotlib" in modules:
        modules.append("matplotlib.pyplot")
    if with_pytest:
        modules.insert(0, "pytest")
    return Preload(list(dict.fromkeys(modules)), sorted(own_names))


def _top_name(path: str, tracked: Set[str]) -> str:
    parts = path.removesuffix(".py").split("/")
    packages = (
        name for depth, name in enumerate(parts, 1) if "/".join([*parts[:depth], "__init__.py"]) in tracked
    )
    return next(packages, parts[-1])
