# SPDX-License-Identifier: MIT
"""These tests exist to meet outside tools, so here a skip for want of one is a failure."""

import pytest
from recordings import ABSENT


def fail_if_skipped(report):
    if report.skipped and not hasattr(report, "wasxfail"):
        _path, _line, reason = report.longrepr
        # Data that may not be passed on is no tool that could be installed.
        if ABSENT in reason:
            return
        report.outcome = "failed"
        report.longrepr = f"an integration test may not be skipped. {reason}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    fail_if_skipped((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_if_skipped((yield).get_result())
