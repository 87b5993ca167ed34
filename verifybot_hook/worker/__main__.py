"""Starts a worker: `python -S __main__.py SETTINGS`. No project code runs until it is confined."""

import sys

# The project may have a package of any name, ours included.
PACKAGE = "_verifybot_worker"


def main() -> None:
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]  # This folder, whose modules would shadow others.
    import os
    import site
    from importlib.machinery import ModuleSpec, SourceFileLoader

    # `sitecustomize` can come from the project, through an editable install, so it has to wait.
    customize = site.execsitecustomize
    vars(site).update(execsitecustomize=lambda: None, execusercustomize=lambda: None)
    site.main()

    folder = os.path.dirname(os.path.abspath(__file__))
    package = type(sys)(PACKAGE)
    package.__spec__ = ModuleSpec(PACKAGE, None, is_package=True)
    package.__path__ = package.__spec__.submodule_search_locations = [folder]
    sys.modules[PACKAGE] = package

    # Once confined we cannot save bytecode, and every worker would compile our modules again.
    if os.access(folder, os.W_OK):
        for name in os.listdir(folder):
            if name.endswith(".py"):
                try:
                    SourceFileLoader(name, os.path.join(folder, name)).get_code(name)
                except SyntaxError:
                    continue  # Reported by the operation that imports it.
    sys.dont_write_bytecode = True

    __import__(f"{PACKAGE}.server", fromlist=["main"]).main(sys.argv.pop(), customize)


if __name__ == "__main__":
    main()
