"""Fails if modules of a crate under `host/` import each other in a circle.

Modules are compared with their siblings, at every level: `a/x.rs` naming anything in `b` is an
import of `b` by `a`. A re-export counts as the module that it comes from. What a module takes from
its own parent is no import, unless the parent is the crate's root. Tests do not count.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

Module = tuple[str, ...]

NOT_CODE = re.compile(r'//[^\n]*|r(#+)".*?"\1|\'(?:\\.|[^\\\'])\'|"(?:\\.|[^"\\])*"', re.DOTALL)
TESTS = re.compile(r"#\[cfg\(test\)\]\s*mod \w+ \{.*", re.DOTALL)
USE = re.compile(r"\buse\s+([^;]+);")
INLINE_PATH = re.compile(r"\b(?:crate|super)(?:::\w+)+")
VISIBILITY = re.compile(r"pub\(in [\w:]+\)")
# Re-exports may go round in a circle, in code that does not compile yet.
MAX_HOPS = 20


def expand(tree: str) -> Iterator[tuple[Module, str]]:
    """Yields each path of a `use` tree, with the name that it is imported as."""
    stack: list[list[str]] = [[]]
    path: list[str] = []
    alias = ""
    for token in [*re.findall(r"as \w+|\w+|[{},*]", tree), ","]:
        if token == "{":
            stack.append(stack[-1] + path)
            path = []
        elif token in ",}":
            if path:
                whole = stack[-1] + path
                whole = whole[:-1] if whole[-1] == "self" else whole
                yield tuple(whole), alias or whole[-1]
            path, alias = [], ""
            if token == "}":
                stack.pop()
        elif token.startswith("as "):
            alias = token[3:]
        else:
            path.append(token)


class Crate:
    """The modules in one `src` folder."""

    def __init__(self, source: Path) -> None:
        self.code: dict[Module, str] = {}
        for file in sorted(source.rglob("*.rs")):
            module = file.relative_to(source).with_suffix("").parts
            module = module[:-1] if module[-1] in ("mod", "lib", "main") else module
            if not {"tests", "fuzz"} & set(module):
                code = NOT_CODE.sub("", file.read_text(encoding="utf-8"))
                self.code[module] = VISIBILITY.sub("", TESTS.sub("", code))
        self.imports = {
            module: [pair for tree in USE.findall(code) for pair in expand(tree)]
            for module, code in self.code.items()
        }

    def resolve(self, module: Module, path: Module, hops: int = 0) -> Module | None:
        """The module that defines `path`, as written in `module`. None for another crate's."""
        for place, name in enumerate(path):
            if name == "crate":
                module = ()
            elif name == "super":
                module = module[:-1]
            elif (*module, name) in self.code:
                module = (*module, name)
            elif name != "self":
                for origin, alias in self.imports[module]:
                    if alias == name and origin[0] != name and hops < MAX_HOPS:
                        return self.resolve(module, origin + path[place + 1 :], hops + 1)
                return module if place > 0 else None
        return module

    def edges(self) -> dict[tuple[Module, Module], set[str]]:
        """Each import of a module by its sibling, with the places that cause it."""
        edges: dict[tuple[Module, Module], set[str]] = defaultdict(set)
        for module, code in self.code.items():
            inline = [tuple(it.split("::")) for it in INLINE_PATH.findall(USE.sub("", code))]
            for path in [path for path, _ in self.imports[module]] + inline:
                target = self.resolve(module, path)
                if target is None or target == module:
                    continue
                cause = f"{'/'.join(module) or 'the root'} uses {'::'.join(path)}"
                shared = [ours == theirs for ours, theirs in zip(module, target, strict=False)]
                if False in shared:
                    depth = shared.index(False) + 1
                    edges[module[:depth], target[:depth]].add(cause)
                elif not (module and target):
                    edges[module[:1], target[:1]].add(cause)
        return edges


def report(source: Path) -> bool:
    """Prints a cycle of the crate, and says whether it has one."""
    edges = Crate(source).edges()
    sorter: TopologicalSorter[Module] = TopologicalSorter()
    for user, used in edges:
        sorter.add(used, user)
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = error.args[1]
        print(f"{source} has an import cycle:")
        for edge in pairwise(cycle):
            print(f"  {min(edges[edge])}")
        return True
    return False


if __name__ == "__main__":
    sources = [Path(it) for it in sys.argv[1:]] or sorted(Path("host").glob("*/src"))
    cyclic = [source for source in sources if report(source)]
    sys.exit(1 if cyclic else 0)
