# SPDX-License-Identifier: MIT
"""Limits that others set, and the driver calls that looking at a GPU does without."""

import gpuclock


def test_status_shows_the_limits_that_others_set(machine):
    h100 = machine("h100")
    for fault in ("bmc-cap watts=450", "module-cap watts=900", "workload-profile mask=2"):
        h100.sim("fault", *fault.split())
    (gpu,) = gpuclock.status()
    assert (gpu.power_cap_w, gpu.enforced_power_cap_w, gpu.module_power_cap_w) == (700, 450, 900)
    assert (gpu.node_power_cap_w, gpu.workload_profile) == (None, "max_q")


def test_a_limit_that_comes_in_mid_run_is_named(machine):
    h100 = machine("h100")
    with gpuclock.run() as run:
        h100.sim("fault", "bmc-cap", "watts=450")
        h100.execute(*h100.work(6))
    (gpu,) = run.summary.gpus
    assert (gpu.verdict, gpu.enforced_power_cap_w) == ("throttled", 450)
    assert "450 W from outside" in gpu.reason


def test_devices_have_their_lowest_clocks(machine):
    machine("h100")
    assert gpuclock.devices()[0].core_mhz.min == 345
