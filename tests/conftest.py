import os

import pytest


@pytest.fixture(autouse=True)
def no_keys_and_no_model(request, monkeypatch, tmp_path_factory):
    """No test sees the user's keys, and only live ones can get the embedded model."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "AZURE_OPENAI_", "TEXTFLOW_API_KEY", "TEXTFLOW_RECORD")):
            monkeypatch.delenv(name)
    if not any(map(request.node.get_closest_marker, ("live", "install"))):
        monkeypatch.setenv("TEXTFLOW_CACHE", str(tmp_path_factory.getbasetemp() / "no-model"))
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
