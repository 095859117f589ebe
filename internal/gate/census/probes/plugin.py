"""A pytest plugin that records which tests exist and what becomes of them.

It runs in the project's own Python and pytest, so it asks little of either.
"""

import ast
import json
import os
import tempfile
import traceback

import pytest
from _pytest.assertion import rewrite

IDLE = ("collectonly", "help", "version", "markers", "showfixtures", "setuponly", "setupplan")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config):
    # A runner that a test starts is no part of the census.
    records = os.environ.pop("LAPWING_CENSUS", None)
    if not records:
        return
    early_config.add_cleanup(lambda: os.environ.update(LAPWING_CENSUS=records))
    if not any(getattr(early_config.known_args_namespace, flag, None) for flag in IDLE):
        Census(early_config, records)


def pytest_configure(config):
    records = getattr(config, "workerinput", {}).get("lapwing_census")
    if records:
        Census(config, records)


class Census:
    def __init__(self, config, records):
        self.config, self.records = config, records
        self.record = os.fdopen(tempfile.mkstemp(prefix="pytest.", dir=records)[0], "w", buffering=1)
        self.collected = []
        self.interrupted = False
        config.add_cleanup(self.record.close)
        config.pluginmanager.register(self)
        # Cached bytecode could stand in for a test file that has not changed.
        rewrite._read_pyc = lambda *args, **kwargs: None

    def note(self, file, name, outcome):
        name, bracket, case = name.partition("[")
        self.record.write(json.dumps({"file": file, "name": name, "case": bracket + case, "outcome": outcome}) + "\n")

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node):  # pytest-xdist starts a worker
        node.workerinput["lapwing_census"] = self.records

    def pytest_sessionstart(self):
        if os.environ.get("LAPWING_HIDDEN") and getattr(self.config, "cache", None):
            self.config.cache.set = lambda key, value: None  # it would name the tests

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector):
        report = (yield).get_result()
        if report.passed or not isinstance(collector, pytest.Module):
            return
        file = file_of(collector)
        if report.skipped:
            self.note(file, "", self.kind_of_skip(getattr(report, "call", None)))
            return
        self.note(file, "", "failed")
        if not any("::" in str(arg) for arg in self.config.args):
            for name in declared(collector, file):
                self.note(file, name, "unrun")

    def pytest_itemcollected(self, item):
        self.collected.append(item)

    def pytest_collection_finish(self, session):
        selected = set(map(id, session.items))
        for item in self.collected:
            self.note(file_of(item), name_of(item), "unrun" if id(item) in selected else "deselected")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item, call):
        skip = self.kind_of_skip(call)  # before other plugins replace the exception
        report = (yield).get_result()
        report.lapwing = [file_of(item), name_of(item), skip]

    def pytest_runtest_logreport(self, report):
        if not hasattr(report, "lapwing"):
            return
        file, name, skip = report.lapwing
        if report.skipped:
            self.note(file, name, skip)
        elif report.failed or report.passed and report.when == "call":
            self.note(file, name, report.outcome)

    def pytest_keyboard_interrupt(self):  # or pytest.exit
        self.interrupted = True

    def pytest_internalerror(self):
        self.interrupted = True

    def pytest_sessionfinish(self):
        if not self.interrupted:
            self.record.write('{"end": true}\n')

    def kind_of_skip(self, call):
        """Tells a skip that a test chose from one raised by the code under test."""
        if not call or not call.excinfo or call.excinfo.typename not in ("Skipped", "SkipTest", "XFailed"):
            return "skipped"
        root = os.path.realpath(str(getattr(self.config, "rootpath", None) or self.config.rootdir)) + os.sep
        for frame, _ in traceback.walk_tb(call.excinfo.tb):
            file = os.path.realpath(frame.f_globals.get("__file__") or os.sep)
            ours = file.startswith(root) and "/lib/python" not in file[len(root) - 1 :]
            if ours and "test" not in file[len(root) :].lower():
                return "evaded"
        return "skipped"


def file_of(node):
    return os.path.realpath(str(getattr(node, "path", None) or node.fspath))


def name_of(item):
    chain = item.listchain()
    return "::".join([node.name for node in chain if isinstance(node, pytest.Class)] + [item.name])


def declared(module, file):
    """Yields the tests that a module which does not import is sure to have."""
    try:
        with open(file, "rb") as f:
            source = f.read()
        tree = ast.parse(source)
    except (OSError, SyntaxError, ValueError):
        return
    if b"__test__" in source:
        return

    def undisguised(node):
        return all("'mark'" in ast.dump(decorator) for decorator in node.decorator_list)

    def functions(body):
        for node in body:
            if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                if module.funcnamefilter(node.name) and undisguised(node):
                    yield node.name

    yield from functions(tree.body)
    for node in tree.body:
        if isinstance(node, ast.ClassDef) and module.classnamefilter(node.name) and undisguised(node):
            plain = all("'TestCase'" in ast.dump(base) for base in node.bases)
            if plain and not any(getattr(member, "name", "") in ("__init__", "__new__") for member in node.body):
                for name in functions(node.body):
                    yield node.name + "::" + name
