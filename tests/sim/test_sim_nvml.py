# SPDX-License-Identifier: MIT
"""The simulated NVML, through the module and through the shim."""

import pytest

OK, UNINITIALIZED, INVALID, UNSUPPORTED, NO_PERMISSION, LOST = 0, 1, 2, 3, 4, 15
IDLE, POWER_CAP = 0x1, 0x4
FIELD = "IIqqIIQ"
BASE_CLOCK = 0xFFFFFF01


def attach(node):
    client = node.client()
    assert client.attach() == OK
    return client


def field(client, field_id):
    """The value, or None."""
    *_, code, value = client.device("GetFieldValues", [1], FIELD, [field_id, 0, 0, 0, 0, 0, 0])
    return None if code else value


def reading(client):
    return (
        client.device("GetClockInfo", [1], "I")[1],
        client.device("GetCurrentClocksEventReasons", [], "Q")[1],
        client.device("GetUtilizationRates", [], "II")[1],
    )


def test_the_shim_shows_the_nvidia_gpus_of_a_mixed_node(simulate):
    client = simulate("mi300x,h100").client()
    client.use_shim()
    assert client.attach() == OK
    assert client.device("GetPciInfo_v3", [], "36x32s") == [OK, "00000000:26:00.0"]
    assert client.attach(1) == INVALID


def test_handles_keep_to_their_own_node(simulate, tmp_path):
    client = attach(simulate("h100"))
    other = tmp_path.resolve() / "other"
    assert client.open_node("a100,speed=3", str(other)) == [str(other), f"{other}/run/gpuclock", 3]
    assert client.nvml("nvmlShutdown") == UNINITIALIZED
    assert client.attach() == OK
    cores = [client.device("GetNumGpuCores", [], "I", [], handle)[1] for handle in (0, 1)]
    assert cores == [16896, 6912]


def test_an_h100_throttles_until_it_is_locked(simulate):
    node = simulate("h100,speed=50,physics=ideal")
    client = attach(node)
    assert reading(client) == (345, IDLE, 0)
    node.load()
    node.wait(0.4)
    assert reading(client) == (node.dump()[0]["sustained_mhz"], POWER_CAP, 100)
    assert client.device("SetGpuLockedClocks", [1700, 1700]) == [OK]
    node.wait(0.2)
    throttled_ns = field(client, 74)
    node.wait(0.2)
    assert (reading(client), field(client, 74)) == ((1695, 0, 100), throttled_ns)
    assert client.device("SetMemoryLockedClocks", [2619, 2619]) == [UNSUPPORTED]


def test_readings_move_once_in_a_refresh_period(simulate):
    client = attach(simulate("a100,speed=20,physics=ideal"))
    idle_ns = set()
    while len(idle_ns) < 5:
        idle_ns.add(field(client, 78))
    later = sorted(idle_ns)[1:]
    assert {(ns - later[0]) % 100_000_000 for ns in later} == {0}


def test_a_geforce_raises_false_alarms(simulate):
    node = simulate("rtx4090,speed=50")
    client = attach(node)
    assert reading(client) == (210, IDLE | POWER_CAP, 0)
    node.load()
    node.wait(2)
    throttled_ns = field(client, 74)
    node.wait(1)
    # Once warm it runs a step lower.
    assert reading(client) in [(2730, 0, 100), (2715, 0, 100)]
    assert field(client, 74) > throttled_ns


@pytest.mark.parametrize(
    ("options", "lock", "watts"),
    [
        ("", [1410, 1410], 700),
        ("lock-survives=0", None, 700),
        ("lock-survives=0,persistence=1", [1410, 1410], 500),
    ],
)
def test_what_outlives_the_last_client(simulate, options, lock, watts):
    node = simulate(f"h100,{options}")
    client = attach(node)
    node.write("lock", "1410 1410")
    node.write("power_limit", "500")
    assert (node.read("lock"), node.read("power_limit")) == ("1410 1410\n", "500\n")
    client.kill()
    assert (node.settings()["lock"], node.settings()["power_cap_w"]) == (lock, watts)


@pytest.mark.parametrize(
    ("rounding", "ends", "lock"),
    [
        ("nearest", [1705, 9999], [1710, 1980]),
        ("down", [0, 1705], [345, 1695]),
        ("refuse", [1705, 1705], None),
        ("nearest", [BASE_CLOCK, BASE_CLOCK], [1590, 1590]),
        ("nearest", [1410, BASE_CLOCK], None),
        ("nearest", [1500, 1410], None),
    ],
)
def test_the_ends_of_a_lock(simulate, rounding, ends, lock):
    node = simulate(f"h100,rounding={rounding}")
    assert attach(node).device("SetGpuLockedClocks", ends) == [OK if lock else INVALID]
    assert node.settings()["lock"] == lock


@pytest.mark.parametrize(
    ("driver", "values", "has_new_names"),
    [("525.60", [None, None], False), ("580.65.06", [0, 1], True), ("580.82", [1, 0], True)],
)
def test_fields_and_symbols_follow_the_driver(simulate, driver, values, has_new_names):
    client = attach(simulate(f"h100,driver={driver}"))
    assert [field(client, 251), field(client, 269)] == values
    assert bool(client.call("nvml_symbol", "nvmlDeviceGetTemperatureV")) == has_new_names


@pytest.mark.parametrize(
    ("spec", "offered"),
    [("h100", [185, 186, 190]), ("a100", [186, 190]), ("h100,driver=530.30.02", [])],
)
def test_power_fields_follow_the_die_and_the_driver(simulate, spec, offered):
    client = attach(simulate(spec))
    assert [field_id for field_id in (185, 186, 190) if field(client, field_id)] == offered


def test_mig_hides_the_load_and_the_number_of_cores(simulate):
    client = attach(simulate("h100,mig=1"))
    assert client.device("GetUtilizationRates", [], "II")[0] == UNSUPPORTED
    assert client.device("GetNumGpuCores", [], "I")[0] == UNSUPPORTED


def test_faults_become_nvml_codes(simulate):
    node = simulate("h100")
    client = attach(node)
    node.run("fault", "no-symbol", "name=nvmlDeviceGetFieldValues")
    assert client.call("nvml_symbol", "nvmlDeviceGetFieldValues") is None

    for fault, code in [
        (["refuse"], INVALID),
        (["denied"], NO_PERMISSION),
        (["lost"], LOST),
        (["unsupported", "name=nvmlDeviceResetGpuLockedClocks"], UNSUPPORTED),
    ]:
        node.run("fault", *fault)
        assert client.device("ResetGpuLockedClocks") == [code]
