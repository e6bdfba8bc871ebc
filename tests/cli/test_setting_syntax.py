# SPDX-License-Identifier: MIT
"""Settings and selections that are nearly right."""

import pytest
from amd_tree import MI300X, Tree
from control_checks import core_range

LONG = ",".join(["1"] * 140)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("--core", LONG), "not a value or a list"),
        (("--core", "1500\n"), "has a control character"),
        (("--ptl-format", LONG), "PTL takes two formats"),
        (("--ptl-format", "I8,wide"), "'wide' is not a PTL format"),
        (("--core", "1500") * 33, "more than 32 settings"),
    ],
    ids=range(5),
)
def test_a_setting_that_cannot_be_read_is_a_usage_error(node, args, message):
    machine = node("mi308x")
    result = machine.gpuclock("set", *args, check=False)
    assert (result.returncode, machine.writes()) == (2, [])
    assert message in result.stderr


@pytest.mark.parametrize("formats", [",", ",".join(["BF16"] * 140)], ids=["none", "too many"])
def test_a_ceiling_needs_a_list_of_formats(node, formats):
    result = node("mi300x").gpuclock("limit", "--tops", 1000, "--format", formats, check=False)
    assert result.returncode == 2 and "not a list of formats" in result.stderr


@pytest.mark.parametrize("text", ["1.5" + "0" * 200 + "GHz", "mi300x=1500 , 1900"], ids=range(2))
def test_spare_digits_and_spaces_change_nothing(node, text):
    machine = node("mi300x")
    machine.gpuclock("set", "--core", text)
    assert core_range(machine)[1] == 1500


def test_the_start_of_a_uuid_must_fit_one_gpu(gpuclock, tmp_path):
    tree = Tree(tmp_path / "root")
    for card, files in enumerate([{"unique_id": "abcd00000000000" + end} for end in "12"] + [{}]):
        tree.add_card(MI300X, files, card=card, bus=3 + card)
    uuid = gpuclock("list", "--json", "--sysroot", tree.root).json["gpus"][1]["uuid"]

    def select(word):
        return gpuclock("list", "--json", "-g", word, "--sysroot", tree.root, check=False)

    assert [gpu["index"] for gpu in select(uuid).json["gpus"]] == [1]
    assert "fits more than one GPU" in select("GPU-" + uuid.removeprefix("GPU-")[:2]).stderr
