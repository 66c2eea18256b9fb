"""numba's cache never outlives the code that it was compiled from."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import structured_edges

FILES = {
    "constants.py": "OFFSET = 1\n",
    "plain.py": "def describe():\n    return 'no kernel can call this'\n",
    "inner.py": "from .runtime.compiling import helper\n@helper\ndef multiply(x):\n    return 10 * x\n",
    "middle.py": (
        "from . import inner\nfrom .runtime.compiling import helper\n"
        "@helper\ndef relay(x):\n    return inner.multiply(x)\n"
    ),
    "outer.py": (
        "from .constants import OFFSET\nfrom .middle import relay\nfrom .plain import describe\n"
        "from .runtime.compiling import kernel\n@kernel\ndef compute(x):\n    return relay(x) + OFFSET\n"
    ),
}
PROGRAM = "from structured_edges.outer import compute as f; print(f(2), 'cached' if f.stats.cache_hits else 'compiled')"


@pytest.fixture
def package(tmp_path):
    """A copy of the package's runtime, with one kernel whose helpers and constant lie in other files."""
    original = Path(structured_edges.__file__).parent
    copy = tmp_path / "structured_edges"
    shutil.copytree(original / "runtime", copy / "runtime", ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in {"__init__.py": "__version__ = '1'\n", **FILES}.items():
        (copy / name).write_text(text)
    return copy


def run_after_edit(package, name=None, old="", new=""):
    if name:
        (package / name).write_text((package / name).read_text().replace(old, new))
    command = [sys.executable, "-B", "-c", PROGRAM]
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout.strip()


def test_a_kernel_is_compiled_again_exactly_when_it_may_have_changed(package):
    assert run_after_edit(package) == "21 compiled"
    assert run_after_edit(package, "plain.py", "no kernel", "still no kernel") == "21 cached"
    assert run_after_edit(package, "inner.py", "10", "20") == "41 compiled"
    assert run_after_edit(package, "constants.py", "1", "2") == "42 compiled"
    assert run_after_edit(package, "__init__.py", "1", "2") == "42 compiled"
