import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[2]
OURS_OR_PYTHONS = {
    "webporter",
    "compression",
    "backports",
    *sys.stdlib_module_names,
}  # zstd moved in with 3.14.


def imported():
    for file in ROOT.glob("src/**/*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                yield getattr(node, "module", node.names[0].name).partition(".")[0]


def test_whatever_the_source_imports_is_declared():
    """What comes only with another dependency may go, or change, with that one's next release."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    declared = {
        re.match(r"[\w.-]+", one)[0]
        for one in project["dependencies"] + extras["embedded"] + extras["office"]
    }
    homes = packages_distributions()
    needed = {homes[module][0].lower().replace("_", "-") for module in set(imported()) - OURS_OR_PYTHONS}
    assert needed - declared == set()
