"""The file in which a repository lists its hooks, for pre-commit or for prek."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import saved_text
from ..changes.setup import hook_runner
from . import toml_config, yaml_config

YAML = ".pre-commit-config.yaml"
READ_BY_PREK = ("prek.toml", YAML, ".pre-commit-config.yml", "pyproject.toml")  # It takes only the first.


@dataclass(frozen=True)
class HookConfig:
    file: str
    text: str = ""

    @property
    def settings(self) -> dict[str, Any]:
        load = toml_config.load if self.file.endswith(".toml") else yaml_config.load
        return load(self.file, self.text)

    @property
    def is_for_hooks(self) -> bool:
        return self.file != "pyproject.toml" or ("prek" in self.text and bool(self.settings))

    @property
    def hook_ids(self) -> set[str]:
        return {
            str(hook.get("id"))
            for repo in self.settings.get("repos") or []
            if isinstance(repo, dict) and isinstance(repo.get("hooks"), list)
            for hook in repo["hooks"]
            if isinstance(hook, dict)
        }

    def with_entry(self, entry: dict[str, Any]) -> str:
        add = toml_config.with_entry if self.file.endswith(".toml") else yaml_config.with_entry
        ending = "" if self.text.endswith("\n") or not self.text else "\n"
        return add(self.file, self.text + ending, entry)


def find_all(root: Path) -> list[HookConfig]:
    """The one in use comes first. pre-commit itself reads only its YAML file."""
    present = [
        HookConfig(file, saved_text.read_text(root / file)) for file in READ_BY_PREK if (root / file).exists()
    ]
    found = [config for config in present if config.is_for_hooks]
    if hook_runner(root) == "pre-commit":
        found = [config for config in found if config.file == YAML] or found
    return found or [HookConfig(YAML)]


def runner_for(root: Path) -> str:
    """`prek` or `pre-commit`. Installing the other one would move the user's own hooks aside."""
    return "prek" if find_all(root)[0].file != YAML else hook_runner(root) or "pre-commit"
