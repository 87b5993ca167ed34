"""Starts a worker, or their fork server: `python -S __main__.py server|fork_server SETTINGS`."""

import sys

# The project may have a package of any name, ours included.
PACKAGE = "_verifybot_worker"


def main() -> None:
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]  # This folder, whose modules would shadow others.
    import os
    import site
    from importlib.machinery import ModuleSpec, SourceFileLoader
    from importlib.util import cache_from_source

    # `sitecustomize` can come from the project, through an editable install, so it waits for confinement.
    customize = site.execsitecustomize
    vars(site).update(execsitecustomize=lambda: None, execusercustomize=lambda: None)
    site.main()

    folder = os.path.dirname(os.path.abspath(__file__))
    package = type(sys)(PACKAGE)
    package.__spec__ = ModuleSpec(PACKAGE, None, is_package=True)
    package.__path__ = package.__spec__.submodule_search_locations = [folder]
    sys.modules[PACKAGE] = package

    def is_compiled(source: str) -> bool:
        compiled = cache_from_source(source)
        return os.path.exists(compiled) and os.path.getmtime(compiled) >= os.path.getmtime(source)

    # Once confined we cannot save bytecode, and every worker would compile our modules again.
    for parent, _, names in os.walk(folder) if os.access(folder, os.W_OK) else ():
        for name in names:
            if name.endswith(".py") and not is_compiled(source := os.path.join(parent, name)):
                SourceFileLoader(name, source).get_code(name)
    sys.dont_write_bytecode = True

    settings_file, role = sys.argv.pop(), sys.argv.pop()
    __import__(f"{PACKAGE}.serving.{role}", fromlist=["main"]).main(settings_file, customize)


if __name__ == "__main__":
    main()
