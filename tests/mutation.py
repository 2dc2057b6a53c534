"""Changes the code one operator at a time, and lists the changes that no test notices.

    python -m tests.mutation [--seconds 10] MODULE[:LINE,LINE]... --tests PYTEST_ARGUMENT...

A first run finds which tests reach which line. A mutant then meets the tests that reach it, for at
most `--seconds`; try a survivor's line again with more. It lives in a forked process only, so no
source is changed. Needs `fork`.
"""

import argparse
import ast
import copy
import gc
import importlib
import multiprocessing
import os
import pickle
import sys
import threading
import time
import types
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from _pytest.runner import runtestprotocol

import fairpolicy

SECONDS_TO_HANG = 60
SWAPS = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.And: ast.Or,
    ast.Or: ast.And,
    ast.BitAnd: ast.BitOr,
    ast.BitOr: ast.BitAnd,
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Div: ast.Mult,
}
NAMES = {"any": "all", "all": "any", "min": "max", "max": "min", "low": "high", "high": "low"}
NAMES |= {"HIGH": "LOW", "LOW": "HIGH", "FAILS": "HOLDS", "UNSETTLED": "HOLDS", "HOLDS": "FAILS"}
NAMES |= {"FAIL": "PASS", "INCONCLUSIVE": "PASS", "WAIVED": "PASS", "PASS": "FAIL"}


def mutated(node):
    """The node with its one change, or None."""
    changed = copy.copy(node)
    if isinstance(node, ast.UnaryOp):
        return node.operand
    if isinstance(node, ast.Compare) and type(node.ops[0]) in SWAPS:
        changed.ops = [SWAPS[type(node.ops[0])](), *node.ops[1:]]
    elif isinstance(node, ast.BoolOp | ast.BinOp | ast.AugAssign) and type(node.op) in SWAPS:
        changed.op = SWAPS[type(node.op)]()
    elif isinstance(node, ast.If):
        changed.test = ast.copy_location(ast.Constant(False), node.test)
    elif isinstance(node, ast.Constant) and isinstance(node.value, bool):
        changed.value = not node.value
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in NAMES:
        changed.id = NAMES[node.id]
    elif isinstance(node, ast.Attribute) and node.attr in NAMES:
        changed.attr = NAMES[node.attr]
    else:
        return None
    return changed


def places(node, in_function=False):
    """Within functions. Annotations, messages, and guards against slips are left alone."""
    is_guard = isinstance(node, ast.keyword) and node.arg in {"frozen", "strict"}
    if is_guard or isinstance(node, ast.Assert | ast.JoinedStr):
        return
    for field, value in ast.iter_fields(node):
        inside = in_function or (isinstance(node, ast.FunctionDef) and field == "body")
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in {"annotation", "returns"}:
                yield from [child] * inside
                yield from places(child, inside)


def codes_in(code):
    for own in code.co_consts:
        if isinstance(own, types.CodeType):
            yield own
            yield from codes_in(own)


def install(path, tree, target, functions):
    """Gives the module's functions the mutant's code."""

    class Swap(ast.NodeTransformer):
        def visit(self, node):
            return mutated(node) if node is target else self.generic_visit(node)

    changed = codes_in(compile(Swap().visit(tree), path, "exec"))
    codes = {(own.co_qualname, own.co_firstlineno): own for own in changed}
    for function in functions:
        old = function.__code__
        function.__code__ = codes.get((old.co_qualname, old.co_firstlineno), old)


def forked(work, seconds=None):
    """What `work` yields in a silent child process. It is stopped if it hangs."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    if not (child := os.fork()):
        gc.freeze()  # or a collection would copy all of the parent's memory
        try:
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            for found in work():
                theirs.send(found)
        finally:
            os._exit(0)
    theirs.close()
    try:
        while ours.poll(seconds):
            yield ours.recv()
    except EOFError:
        pass
    finally:
        os.kill(child, 9)
        os.waitpid(child, 0)


def passes(test, following):
    return not any(report.failed for report in runtestprotocol(test, False, following))


class Mutation:
    """A pytest plugin that takes the place of the loop over tests."""

    def __init__(self, paths, seconds, keep):
        self.paths, self.seconds, self.keep, self.kills = paths, seconds, keep, Counter()
        self.promise = {}

    def pytest_runtestloop(self, session):
        self.tests = session.items
        if self.keep and self.keep.exists():
            self.reach = pickle.loads(self.keep.read_bytes())
        else:
            self.reach = dict(enumerate(forked(self.traced)))
        if failed := [self.tests[at].nodeid for at, own in self.reach.items() if not own]:
            sys.exit(f"these tests fail without any mutant: {failed}")
        if self.keep:
            self.keep.write_bytes(pickle.dumps(self.reach))
        for path in self.paths:
            self.try_module(path)
        return True

    def traced(self):
        """For each test, its time and the lines that it reaches."""

        def trace(frame, event, _):
            if not frame.f_code.co_filename.startswith(folders):
                return None
            lines.add((frame.f_code.co_filename, frame.f_lineno))
            return trace

        folders = tuple({str(Path(path).parent) for path in self.paths})
        threading.settrace(trace)
        for test, following in zip(self.tests, [*self.tests[1:], None], strict=True):
            lines, start = set(), time.process_time()
            sys.settrace(trace)
            yield passes(test, following) and (time.process_time() - start, frozenset(lines))

    def chosen(self, path, line):
        """First come those that killed before, and those that do what few others do."""
        reaching = {at: own for at, own in self.reach.items() if (path, line) in own[1]}
        if (path, line) not in self.promise:
            tests_of = Counter(place for _, lines in reaching.values() for place in lines)
            near = {place: 10 if place[0] == path else 1 for place in tests_of}
            self.promise[path, line] = {
                at: sum(near[place] / tests_of[place] for place in lines)
                for at, (_, lines) in reaching.items()
            }
        promise = self.promise[path, line]
        worth = {
            at: (promise[at] + 5 * self.kills[at]) / (reaching[at][0] + 0.02) for at in promise
        }
        return sorted(worth, key=worth.get, reverse=True)

    def try_module(self, path):
        tree = ast.parse(Path(path).read_text(encoding="utf-8"))
        gc.unfreeze()  # The collector does not list what the tests' set-up has frozen.
        live = (own for own in gc.get_objects() if type(own) is types.FunctionType)
        functions = [own for own in live if own.__code__.co_filename == path]
        assert functions, f"no function of {path} is loaded, so no mutant would take effect"
        targets, survivors = [node for node in places(tree) if mutated(node)], 0
        targets = [node for node in targets if node.lineno in (self.paths[path] or [node.lineno])]
        for target in targets:
            line = (target.test if isinstance(target, ast.If) else target).lineno
            chosen = self.chosen(path, line)

            def work(target=target, chosen=chosen):
                install(path, tree, target, functions)
                tests, start = [self.tests[at] for at in chosen], time.process_time()
                for at, test, following in zip(chosen, tests, [*tests[1:], None], strict=False):
                    if not passes(test, following):
                        yield "killed", at
                    if time.process_time() - start > self.seconds:
                        yield "survived", chosen.index(at) + 1
                yield "survived", len(chosen)

            match next(forked(work, SECONDS_TO_HANG + 4 * self.seconds), ("hung", None)):
                case "killed", test:
                    self.kills[test] += 1
                case "survived", tried:
                    survivors += 1
                    old, new = (
                        ast.unparse(own).split("\n")[0] for own in (target, mutated(target))
                    )
                    place = f"{Path(path).name}:{line}, {tried} of {len(chosen)} tests"
                    print(f"{place}: {old}  ->  {new}", flush=True)
        print(f"{Path(path).name}: {survivors} of {len(targets)} mutants survive", flush=True)


def main():
    split = sys.argv.index("--tests")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="+")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--keep", type=Path, help="a file for the first run, to use it again")
    arguments, paths = parser.parse_args(sys.argv[1:split]), {}
    for module, _, lines in (own.partition(":") for own in arguments.modules):
        importlib.import_module(".".join(Path(module).with_suffix("").parts))
        paths[str(Path(module).resolve())] = {int(line) for line in lines.split(",") if line}
    for library in ("scipy.stats", "fairlearn.metrics", "fairpolicy.cli.check"):
        importlib.import_module(library)  # once, rather than in each mutant
    table = pd.DataFrame({"g": ["a", "b"], "y_pred": [0, 1]})
    str(fairpolicy.parse("groups g confidence 95% require selection_rate > 0.5").check(table))
    options = ["-q", "-s", "--tb=no", "-p", "no:cacheprovider", *sys.argv[split + 1 :]]
    return pytest.main(options, [Mutation(paths, arguments.seconds, arguments.keep)])


if __name__ == "__main__":
    raise SystemExit(main())
