"""Other people's charts and questions, which tests read from TEXTFLOW_CORPORA."""

import json
import os
from pathlib import Path

import pytest


def corpus(name):
    folder = os.environ.get("TEXTFLOW_CORPORA")
    if not folder:
        pytest.skip("TEXTFLOW_CORPORA is not set")
    return Path(folder) / name


def rows(name):
    return [json.loads(line) for line in corpus(name).read_bytes().splitlines()]
