"""Leads editable installs from the user's checkout to the copy or worktree that Lapwing runs in.

Python imports this at start-up, after it has read the .pth files.
"""

import os
import sys

SETTINGS = {}  # filled in by Lapwing


def within(folder, path):
    return path == folder or path.startswith(folder + os.sep)


def moved(path):
    if not isinstance(path, str):
        return path
    for source, target in SETTINGS["moves"]:
        # An interpreter that lives in the checkout keeps its own packages.
        prefixes = [p for p in (sys.prefix, sys.base_prefix) if within(source, p) and p != source]
        fixed = SETTINGS["fixed"] + prefixes + [target]
        if within(source, path) and not any(within(folder, path) for folder in fixed):
            path = target + path[len(source):]
    return path


def redirect_finder(finder):
    """Makes a finder that an installer added give the moved files."""
    find_spec = finder.find_spec

    def find_moved_spec(name, path=None, target=None):
        spec = find_spec(name, path, target)
        if spec is None:
            return None
        folders = spec.submodule_search_locations
        if isinstance(folders, list):
            folders[:] = map(moved, folders)
        if moved(spec.origin) == spec.origin:
            return spec
        if not os.path.exists(moved(spec.origin)):
            return None
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, moved(spec.origin), submodule_search_locations=folders)

    try:
        finder.find_spec = staticmethod(find_moved_spec) if isinstance(finder, type) else find_moved_spec
    except (AttributeError, TypeError):
        pass


def paths_in_pth_files():
    """Yields the folders that .pth files name. Python has passed over those that the sandbox hides."""
    for folder in [path for path in sys.path if path.endswith("-packages") and os.path.isdir(path)]:
        for name in sorted(name for name in os.listdir(folder) if name.endswith(".pth")):
            try:
                with open(os.path.join(folder, name), "rb") as file:
                    lines = os.fsdecode(file.read()).splitlines()
            except OSError:
                continue
            for line in lines:
                if line.strip() and not line.startswith(("#", "import ", "import\t")):
                    yield os.path.normpath(os.path.join(folder, line.rstrip()))


def redirect():
    hidden = [path for path in paths_in_pth_files() if moved(path) != path and not os.path.exists(path)]
    sys.path[:] = map(moved, sys.path + hidden)
    for name, module in list(sys.modules.items()):
        # The finders of setuptools look for a file before they answer, so their tables must move.
        if name.startswith("__editable__"):
            for package, path in getattr(module, "MAPPING", {}).items():
                module.MAPPING[package] = moved(path)
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(moved, paths)
        # A namespace package's .pth file makes its module at once.
        elif isinstance(getattr(module, "__path__", None), list):
            module.__path__[:] = map(moved, module.__path__)
    for finder in sys.meta_path:
        if hasattr(finder, "find_spec") and not getattr(finder, "__module__", "").startswith("_frozen_importlib"):
            redirect_finder(finder)


def run_next():
    """Runs the sitecustomize that this one stands in front of."""
    from importlib.machinery import PathFinder

    here = os.path.dirname(os.path.abspath(__file__))
    places = [os.path.abspath(path) for path in sys.path]
    start = places.index(here) + 1 if here in places else 0
    spec = PathFinder.find_spec("sitecustomize", [path for path in places[start:] if path != here])
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


if sys.version_info[0] >= 3:
    redirect()
    run_next()
