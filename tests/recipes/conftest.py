"""The recipes are scripts, which import their neighbours by name."""

import importlib

import pytest


@pytest.fixture
def recipe(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "recipes")
    return importlib.import_module
