"""Changes the code one operator at a time, and lists the changes that no test notices.

python -m tests.mutation MODULE... --tests PYTEST_ARGUMENT...

Each mutant lives in a forked process only: no file is written. Needs a system with `fork`.
"""

import argparse
import ast
import copy
import importlib
import importlib.machinery
import os
import signal
import sys
from pathlib import Path

import pytest

SECONDS_A_MUTANT = 600
SWAPS = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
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
    elif isinstance(node, ast.Constant) and isinstance(node.value, bool):
        changed.value = not node.value
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in NAMES:
        changed.id = NAMES[node.id]
    elif isinstance(node, ast.Attribute) and node.attr in NAMES:
        changed.attr = NAMES[node.attr]
    else:
        return None
    return changed


def places(node):
    """Annotations, and options that only guard against slips, are left alone."""
    if isinstance(node, ast.keyword) and node.arg in {"frozen", "strict"}:
        return
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in {"annotation", "returns"}:
                yield child
                yield from places(child)


def survives(path, tree, target, tests):
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0

    class Swap(ast.NodeTransformer):
        def visit(self, node):
            return mutated(node) if node is target else self.generic_visit(node)

    loader = importlib.machinery.SourceFileLoader
    code, original = compile(Swap().visit(tree), path, "exec"), loader.get_code
    loader.get_code = lambda self, name: code if self.path == str(path) else original(self, name)
    signal.alarm(SECONDS_A_MUTANT)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    return os._exit(pytest.main(["-x", "-q", "--tb=no", "-p", "no:cacheprovider", *tests]))


def main():
    split = sys.argv.index("--tests")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="+", type=Path)
    modules, tests = parser.parse_args(sys.argv[1:split]).modules, sys.argv[split + 1 :]
    for library in ("pandas", "scipy.stats", "fairlearn.metrics", "narwhals", "hypothesis", "lark"):
        importlib.import_module(library)  # once, rather than in each mutant
    for path in map(Path.resolve, modules):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        if not survives(path, tree, None, tests):
            sys.exit("the tests fail without any mutant")
        targets = [node for node in places(tree) if mutated(node)]
        survivors = 0
        for target in targets:
            if survives(path, tree, target, tests):
                survivors += 1
                change = f"{ast.unparse(target)}  ->  {ast.unparse(mutated(target))}"
                print(f"{path.name}:{target.lineno}: {change}", flush=True)
        print(f"{path.name}: {survivors} of {len(targets)} mutants survive", flush=True)


if __name__ == "__main__":
    main()
