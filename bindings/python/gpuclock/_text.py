# SPDX-License-Identifier: MIT
"""A summary, for people."""

from collections.abc import Iterator

from ._summary import GpuResult, Region, Summary


def _table(rows: list[list[str]]) -> Iterator[str]:
    if len(rows) > 1:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _amount(value: float | None, unit: str) -> str:
    return "-" if value is None else f"{value:.0f} {unit}"


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share * 100:.1f} %"


def _gpu_row(gpu: GpuResult) -> list[str]:
    core, pin = gpu.core_mhz, gpu.pin
    return [
        str(gpu.index),
        gpu.pci,
        f"{pin.kind} {pin.core_mhz or ''}" if pin else "-",
        gpu.verdict,
        f"{core.min} / {core.median} / {core.max}" if core.median else "-",
        _percent(gpu.loss),
        _amount(gpu.power_w, "W"),
        _amount(gpu.temperature_c, "C"),
        gpu.reason or "",
    ]


def _region_row(region: Region) -> list[str]:
    times = [str(region.repeats), f"{region.duration_s:.3f}"]
    return [region.name, *times, region.verdict, _percent(region.loss), region.reason or ""]


def _ptl_notes(summary: Summary) -> Iterator[str]:
    groups: dict[str, list[str]] = {}
    for gpu in summary.gpus:
        if gpu.ptl:
            preferred = f", preferring {','.join(gpu.ptl.formats)}" if gpu.ptl.formats else ""
            note = f"PTL was on{preferred}" if gpu.ptl.enabled else "PTL was off"
            groups.setdefault(note, []).append(str(gpu.index))
    return (f"GPU {','.join(indexes)}: {note}" for note, indexes in groups.items())


def headline(summary: Summary) -> str:
    facts = [summary.reason] if summary.reason else []
    if summary.loss is not None:
        of_what = " over all regions" if len(summary.regions) > 1 else ""
        facts.append(f"the clock cost at most {_percent(summary.loss)}{of_what}")
    if sum(gpu.core_mhz.median is not None for gpu in summary.gpus) > 1:
        slowest = (gpu for gpu in summary.gpus if gpu.pci == summary.straggler)
        facts += [f"GPU {gpu.index} was the straggler" for gpu in slowest]
        facts.append(f"the spread between GPUs was {_percent(summary.spread)}")
    if summary.restored is False:
        facts.append("the settings could not be restored")
    verdict = summary.verdict.upper() + (" (simulated)" if summary.simulated else "")
    return f"{verdict}: {'; '.join(facts)}" if facts else verdict


def describe(summary: Summary) -> str:
    clocks = "CORE MHz min/median/max"
    gpus = [["GPU", "PCI", "PIN", "VERDICT", clocks, "LOSS", "POWER", "TEMP", "CAUSE"]]
    gpus += map(_gpu_row, summary.gpus)
    regions = [["REGION", "TIMES", "SECONDS", "VERDICT", "LOSS", "CAUSE"]]
    regions += map(_region_row, summary.regions)
    return "\n".join([*_table(gpus), *_table(regions), *_ptl_notes(summary), headline(summary)])
