"""Set-up for the examples in docstrings. The fixtures of the tests are in ``tests/conftest.py``."""

import pytest


@pytest.fixture(autouse=True)
def _run_examples_in_an_empty_folder(request):
    """Let an example write files without leaving them in the checkout."""
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
