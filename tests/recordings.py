# SPDX-License-Identifier: MIT
"""Logs of real GPUs with model-labelled verdicts. They are not in the repository."""

import json
from pathlib import Path

import pytest

RECORDINGS = Path(__file__).resolve().parents[2] / "shared/recordings"
NAMES = sorted(path.parent.name for path in RECORDINGS.glob("*/expected.json"))
ABSENT = "the recordings of real GPUs are not here"

for_each_recording = [
    pytest.mark.skipif(not NAMES, reason=ABSENT),
    pytest.mark.parametrize("name", NAMES or ["none"]),
]


def read(name):
    """What is expected of a log, and the words that name and describe it."""
    expected = json.loads((RECORDINGS / name / "expected.json").read_text())
    return expected, [RECORDINGS / name / expected["file"], *expected["arguments"]]
