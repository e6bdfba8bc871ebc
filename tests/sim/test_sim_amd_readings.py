# SPDX-License-Identifier: MIT
"""What the simulated amdgpu driver shows: its tree, its text files and gpu_metrics."""

import struct

import pytest

DRM = "sys/class/drm"
KFD = "sys/class/kfd/kfd/topology/nodes"


def metrics(node):
    return node.read("gpu_metrics").encode("latin-1")


def residencies(node):
    """Ticks, power and socket heat, from version 1.6."""
    return struct.unpack_from("<I4xII", metrics(node), 32)


def growth(node):
    before = residencies(node)
    node.wait(0.5)
    return [(new - old) % 2**32 for old, new in zip(before, residencies(node))]


def test_the_tree_has_decoys_and_orders_of_its_own(simulate):
    node = simulate("mi300x:2,rx7900xtx")
    client = node.client()
    assert {"card0-VGA-1", "card1-DP-1", "renderD128"} <= set(client.list(DRM))
    assert client.read(f"{DRM}/card0/device/vendor") == "0x1a03\n"
    assert [gpu["card"] for gpu in node.dump()] == [12, 3, 1]
    assert client.text_from("readlink", f"{DRM}/card3/device") == "../../../0000:26:00.0"
    assert client.text_from("readlink", f"{DRM}/card4/device") == "../../../amdgpu_xcp_0"
    assert client.text_from("readlink", f"{DRM}/card3/device/driver").endswith("drivers/amdgpu")
    assert client.read(f"{DRM}/card3/device/ip_discovery/die/0/MP1/0/revision") == "6\n"
    assert client.read(f"{KFD}/0/gpu_id") == "0\n"
    assert f"location_id {0x4600}\n" in client.read(f"{KFD}/1/properties")
    assert client.call("nvml_symbol", "nvmlInit_v2") is None


def test_each_partition_is_a_kfd_node(simulate):
    client = simulate("mi300x,partition=cpx").client()
    assert len(client.list(KFD)) == 9
    properties = client.read(f"{KFD}/8/properties").splitlines()
    assert {"simd_count 152", f"location_id {0x507}", "drm_render_minor 135"} <= set(properties)


@pytest.mark.parametrize(
    ("spec", "table"),
    [
        ("mi300x,kernel=6.12", "S: 132Mhz *\n0: 500Mhz\n1: 2100Mhz\n"),
        ("mi300x", "S: 132Mhz *\n1: 500Mhz \n2: 2100Mhz \n"),
        ("rx7900xtx,kernel=6.12", "0: 500Mhz\n1: 26Mhz *\n2: 2371Mhz\n"),
        ("rx6900xt,kernel=6.12", "0: 500Mhz *\n1: 2660Mhz \n"),
        ("phoenix", "0: 800Mhz *\n1: 1100Mhz \n2: 2700Mhz \n"),
    ],
)
def test_idle_clock_tables(simulate, spec, table):
    assert simulate(spec).read("pp_dpm_sclk") == table


def test_only_the_old_kernel_leaves_nuls_in_the_overdrive_file(simulate):
    old = simulate("rx7900xtx,kernel=6.12").read("pp_od_clk_voltage")
    new = simulate("rx7900xtx").read("pp_od_clk_voltage")
    assert old.count("\0") > 1000
    assert old.index("\0") < old.index("OD_VDDGFX_OFFSET") < old.index("OD_RANGE")
    assert sorted(old.replace("\0", "").splitlines()) == sorted(new.splitlines())


@pytest.mark.parametrize(
    ("spec", "header", "clock_offset", "idle_mhz"),
    [
        ("mi210", (120, 1, 3), 40, 500),
        ("mi300x,kernel=6.12", (360, 1, 5), 312, 132),
        ("mi300x,metrics=1.6", (1664, 1, 6), 264, 132),
        ("mi300x,metrics=1.7", (2208, 1, 7), 296, 132),
        ("mi355x,metrics=1.8", (3872, 1, 8), 296, 94),
        ("mi300x", (1258, 1, 9), 600, 132),
        ("phoenix", (120, 2, 1), 64, 800),
    ],
)
def test_metrics_versions(simulate, spec, header, clock_offset, idle_mhz):
    table = metrics(simulate(spec))
    assert struct.unpack_from("<HBB", table) == header
    assert len(table) == header[0]
    assert struct.unpack_from("<H", table, clock_offset) == (idle_mhz,)


def test_a_tag_of_version_1_9(simulate):
    assert struct.unpack_from("<Q", metrics(simulate("mi300x")), 592) == (0x01208408,)


def test_rdna3_calls_a_cold_card_hot(simulate):
    node = simulate("rx7900xtx,speed=20")
    assert struct.unpack_from("<Q", metrics(node), 112) == (1 << 36,)
    node.load()
    assert struct.unpack_from("<Q", metrics(node), 112) == (1 << 36 | 1,)


@pytest.mark.parametrize(
    ("fault", "shares"),
    [("clear", (0, 0)), ("dips", (0.1, 0)), ("hot", (0, 1)), ("stuck-residency", (1, 1))],
)
def test_residency_under_a_cap_that_holds(simulate, fault, shares):
    node = simulate("mi300x,metrics=1.6,speed=20")
    node.write("power_dpm_force_performance_level", "perf_determinism")
    node.write("pp_od_clk_voltage", "s 1 1900", "c")
    node.run("fault", fault)
    node.load()
    ticks, power, heat = growth(node)
    assert (power / ticks, heat / ticks) == pytest.approx(shares, abs=0.01)


def test_residency_counts_through_a_wrap(simulate):
    node = simulate("mi300x,metrics=1.6,speed=20,physics=ideal")
    node.load()
    node.run("fault", "wrap")
    node.wait(1)
    assert max(residencies(node)[:2]) < 1_000_000
    ticks, power, heat = growth(node)
    assert (power, heat) == (ticks, 0)


def test_faults_in_the_metrics_table(simulate):
    node = simulate("mi300x,metrics=1.6,speed=20")
    node.run("fault", "freeze")
    assert growth(node) == [0, 0, 0]
    node.run("fault", "metrics-version")
    node.run("fault", "no-load")
    assert struct.unpack_from("<BB8xH", metrics(node), 2) == (1, 99, 0xFFFF)
    assert node.errno("read", 0, "gpu_busy_percent") == "EOPNOTSUPP"
    node.run("fault", "clear")
    assert growth(node)[0] >= 490
