# SPDX-License-Identifier: MIT
"""Specs, the state directory, the workload and the physics."""

import json
import re

import pytest

LEVEL = "power_dpm_force_performance_level"
ALL_MODELS = (
    "mi100,mi210,mi300x,mi308x,mi355x,rx6900xt,rx7900xtx,rx9070xt,phoenix,a100,h100,rtx4090"
)


@pytest.mark.parametrize(
    ("spec", "hint"),
    [
        ("mi999", "mi300x"),
        ("kernel=7.3", "mi300x"),
        ("h100:0", "64"),
        ("h100:64,a100", "64"),
        ("h100,kernel=5", "6.12|7.3"),
        ("h100,speed=0", "0.01"),
        ("h100,driver=new", "580"),
        ("h100,colour=red", "seed"),
    ],
)
def test_a_bad_spec_says_what_would_do(simulate, spec, hint):
    result = simulate(spec).attempt("dump")
    assert result.returncode == 2
    assert hint in result.stderr.decode()


def test_the_largest_node(simulate):
    assert len({gpu["pci"] for gpu in simulate("mi300x:64,partition=cpx").dump()}) == 64


def test_a_directory_holds_one_node(simulate):
    node = simulate("mi210:2")
    node.write(LEVEL, "low")
    assert node.run("--simulate", "MI210,Mi210,seed=1", "read", 0, LEVEL) == "low\n"
    assert b"'mi210:2'" in node.attempt("--simulate", "h100", "dump").stderr
    node.run("--simulate", "h100", "reset")
    assert node.attempt("--simulate", "h100", "dump").returncode == 0


def test_the_default_directory_must_be_private(simulate, tmp_path):
    node = simulate("mi210")
    node.env.update(GPUCLOCK_SIM_DIR="", TMPDIR=str(tmp_path))
    node.run("dump")
    (directory,) = tmp_path.iterdir()
    assert directory.stat().st_mode & 0o777 == 0o700
    directory.chmod(0o777)
    assert b"not private" in node.attempt("dump").stderr


@pytest.mark.parametrize("offset", [0, 4], ids=["layout", "boot"])
def test_stale_state_starts_afresh(simulate, offset):
    node = simulate("mi210")
    node.write(LEVEL, "low")
    with open(node.directory / "state", "r+b") as state:
        state.seek(offset)
        state.write(b"?")
    assert node.read(LEVEL) == "auto\n"


def test_reset_forgets_the_state_and_the_journal(simulate):
    node = simulate("mi210")
    node.write(LEVEL, "low")
    journal = node.directory / "run/gpuclock"
    journal.mkdir()
    (journal / "journal").touch()
    node.run("reset")
    assert (node.read(LEVEL), node.log(), journal.exists()) == ("auto\n", [], False)


def test_logs_and_counts_can_be_cleared(simulate):
    node = simulate("mi210")
    node.write(LEVEL, "low")
    node.read(LEVEL)
    (counts,) = json.loads(node.run("reads", "--clear"))["gpus"]
    assert (counts["opens"], counts["reads"]) == ({LEVEL: 2}, {LEVEL: 1})
    assert json.loads(node.run("log", "--clear"))["text"] == "low"
    assert (node.log(), json.loads(node.run("reads"))["gpus"][0]["opens"]) == ([], {})


def test_eight_mi300x_throttle_with_one_straggler_and_all_hold_1900(simulate):
    node = simulate("mi300x:8,speed=20,physics=ideal")
    node.load()
    slowest, *others = sorted(gpu["core_mhz"] for gpu in node.dump())
    assert 1900 < slowest < 0.97 * others[0]
    assert others[-1] < 0.99 * 2100


def test_four_h100_throttle_and_all_hold_1700(simulate):
    assert all(1710 <= gpu["sustained_mhz"] < 1950 for gpu in simulate("h100:4").dump())


def test_every_straggler_holds_four_fifths_of_its_maximum(simulate):
    for model in ALL_MODELS.split(","):
        for gpu in simulate(f"{model}:2").dump():
            assert gpu["sustained_mhz"] > 0.8 * gpu["settings"]["enforced_max_mhz"], model


def test_a_lower_power_cap_lowers_the_clock_and_heat_builds(simulate):
    node = simulate("mi300x,speed=100")
    (idle,) = node.dump()
    node.write("hwmon/power1_cap", "500000000")
    node.load()
    node.wait(5)
    (busy,) = node.dump()
    assert busy["power_w"] == pytest.approx(500, abs=5)
    assert busy["core_mhz"] < 0.9 * idle["sustained_mhz"]
    assert busy["temperature_c"] > idle["temperature_c"] + 10


def test_work_waits_for_the_slowest_gpu(simulate):
    node = simulate("mi210:2,speed=50")
    node.write(LEVEL, "low", gpu=1)
    seconds = float(re.search(r"[\d.]+", node.run("work", 2))[0])
    assert seconds >= 0.99 * 2 * 1700 / 500


def test_load_is_on_the_chosen_gpus_and_ends_with_its_process(simulate):
    node = simulate("mi300x:2,speed=20")
    workload = node.start("work", 100000, "--gpu", 1, "--load", 60)
    node.until(lambda: [gpu["load_percent"] for gpu in node.dump()] == [0, 60])
    workload.kill()
    workload.wait()
    assert node.dump()[1]["load_percent"] == 0


def test_bursts_come_and_go(simulate):
    node = simulate("mi300x,speed=20")
    node.start("work", 100000, "--bursts", "0.2,0.3")
    for percent in (100, 0, 100):
        node.until(lambda percent=percent: int(node.read("gpu_busy_percent")) == percent)


def test_sag_is_even_and_wander_is_not(simulate):
    node = simulate("mi355x:2,speed=20")
    node.run("fault", "sag", "mhz=1303", "--gpu", 0)
    node.run("fault", "wander", "--gpu", 1)
    node.load()
    sagging, wandering = zip(*([gpu["core_mhz"] for gpu in node.dump()] for _ in range(20)))
    assert sagging == pytest.approx([1303] * 20, abs=2)
    assert min(wandering) < 0.98 * max(wandering)
