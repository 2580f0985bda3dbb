"""Fails if the Rust files of a crate import each other in a circle. A re-export counts as the file that it leads to."""

import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

USE = re.compile(r"^\s*(pub(?:\([a-z]+\))? )?use ([^;]+);", re.MULTILINE)
INLINE_PATH = re.compile(r"(?<![\w:])[a-z_]+(?:::\w+)+")


def expand(tree):
    """The paths in a `use`, each as its segments."""
    tree = re.sub(r"\s+as \w+|\s", "", tree)
    while innermost := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        members = ",".join(innermost[1] + member for member in innermost[2].split(",") if member)
        tree = tree[: innermost.start()] + members + tree[innermost.end() :]
    return [[segment for segment in path.split("::") if segment != "self"] for path in tree.split(",")]


def modules_of(source):
    modules = {}
    for file in source.rglob("*.rs"):
        parts = file.relative_to(source).with_suffix("").parts
        code = re.sub(r"//.*", "", file.read_text().split("#[cfg(test)]\nmod tests")[0])
        modules[parts[:-1] if parts[-1] in ("mod", "lib", "main") else parts] = code
    return modules


def resolve(modules, module, path):
    """The module that defines what a path names, or None if another crate does."""
    if path[0] not in ("crate", "super") and (*module, path[0]) not in modules:
        return None
    for segment in path:
        if segment in ("crate", "super"):
            module = () if segment == "crate" else module[:-1]
        elif (*module, segment) in modules:
            module = (*module, segment)
        else:
            for imported in (path for _, tree in USE.findall(modules[module]) for path in expand(tree)):
                if imported[-1] == segment:
                    return resolve(modules, module, imported)
                is_glob = imported[-1] == "*" and (inner := resolve(modules, module, imported[:-1]))
                if is_glob and re.search(rf"(struct|enum|trait|fn|const|type) {segment}\b", modules[inner]):
                    return inner
            break
    return module


def imports_of(modules, module):
    rest = USE.sub("", modules[module])
    paths = [path.split("::") for path in INLINE_PATH.findall(rest)]
    for is_public, tree in USE.findall(modules[module]):
        paths += [path for path in expand(tree) if not is_public or re.search(rf"\b{re.escape(path[-1])}\b", rest)]
    return {resolve(modules, module, path) for path in paths} - {None, module}


circles = []
for source in map(Path, sys.argv[1:]):
    modules = modules_of(source)
    graph = {module: imports_of(modules, module) for module in modules}
    while True:
        try:
            TopologicalSorter(graph).prepare()
            break
        except CycleError as error:
            circle = error.args[1]
            circles.append(f"{source}: " + " <- ".join("::".join(module) or "crate" for module in circle))
            graph[circle[1]].discard(circle[0])
sys.exit("\n".join(circles) or None)
