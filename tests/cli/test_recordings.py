# SPDX-License-Identifier: MIT
"""Logs of real GPUs, which are not in the repository, against their model-labelled verdicts."""

import json
import subprocess
from pathlib import Path

import pytest

RECORDINGS = Path(__file__).resolve().parents[3] / "shared/recordings"
NAMES = sorted(path.parent.name for path in RECORDINGS.glob("*/expected.json"))
PHASES = 5
# Long enough that a busy machine seldom misses a sample.
REAL_INTERVAL_S = 0.01
# The first of these words in a GPU's name picks the simulated model that is judged as it is.
STAND_INS = {"MI3": "mi300x", "H100": "h100", "A100": "a100", "V100": "v100", " K": "k40m"}

pytestmark = [
    pytest.mark.skipif(not NAMES, reason="the recordings of real GPUs are not here"),
    pytest.mark.parametrize("name", NAMES or ["none"]),
]


def read(name):
    expected = json.loads((RECORDINGS / name / "expected.json").read_text())
    return expected, [RECORDINGS / name / expected["file"], *expected["arguments"]]


def count_rows(path):
    return sum(line.lstrip()[:1].isdigit() for line in path.read_text().splitlines()) - 1


def test_report_gives_the_labelled_verdict(gpuclock, name):
    expected, words = read(name)
    summary = gpuclock("report", "--json", *words).json

    assert summary["verdict"] in expected["verdicts"], summary["reason"]
    for gpu in summary["gpus"]:
        # The label's mean takes in the ramps too.
        mean_mhz = expected["mean_core_mhz"][str(gpu["index"])]
        assert gpu["core_mhz"]["mean"] == pytest.approx(mean_mhz, rel=0.015)


def test_so_does_a_live_run_over_its_replay_at_five_phases(gpuclock, node, name):
    expected, words = read(name)
    logged = gpuclock("report", "--json", *words).json
    (gpu,) = logged["gpus"]
    model = next((key for word, key in STAND_INS.items() if word in expected["gpu"]), "rtx4090")
    interval_s = max(0.1, logged["duration_s"] / count_rows(words[0]))
    speed = min(1000, interval_s / REAL_INTERVAL_S)
    pin = ["--core", gpu["pin"]["core_mhz"]] if gpu["pin"] else []

    runs = []
    for phase in range(PHASES):
        machine = node(f"{model},speed={speed:.0f}")
        script = f'gpuclock-sim work {interval_s * phase / PHASES:.3f} --load 0; gpuclock-sim replay "$@"'
        options = [*pin, "--json", "--interval", f"{interval_s:.3f}"]
        command = ["gpuclock", "run", *options, "--", "sh", "-ec", script, "sh", *words]
        runs.append(
            (machine, machine.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        )

    for machine, run in runs:
        result = machine.finish(run)
        assert result.returncode == 0, result.stderr
        summary = json.loads(result.stderr)
        assert summary["verdict"] in expected["verdicts"], summary["reason"]
