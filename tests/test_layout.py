"""Rules about the source that the linters cannot hold."""

import ast
from collections import defaultdict


def test_no_class_name_is_defined_twice(root):
    package, places = root / "src" / "scalecount", defaultdict(list)
    for path in sorted(package.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ClassDef):
                places[node.name].append(f"{path.relative_to(package)}:{node.lineno}")
    assert "Counter" in places
    assert {name: where for name, where in places.items() if len(where) > 1} == {}
