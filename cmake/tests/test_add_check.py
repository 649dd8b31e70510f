"""assay_add_check, from the installed package."""

import json
from pathlib import Path

import pytest
from outside import unwrapped


def configure(user, prefix, body, status=0):
    start = "cmake_minimum_required(VERSION 3.20)\nproject(user NONE)\nenable_testing()\n"
    user.write("CMakeLists.txt", f"{start}find_package(assay REQUIRED)\n{body}\n")
    options = ["-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}"]
    return user.run("cmake", "-B", "build", *options, status=status)


def added_test(user, prefix, body):
    configure(user, prefix, body)
    [test] = json.loads(user.run("ctest", "--test-dir", "build", "--show-only=json-v1"))["tests"]
    assert Path(test["command"][0]) == prefix / "bin/assay"
    return test["command"][1:], {item["name"]: item["value"] for item in test["properties"]}


def test_every_argument_reaches_the_command(user, prefix):
    command, properties = added_test(
        user,
        prefix,
        """assay_add_check(NAME mine SUBJECT "my lib.so" PREFIX my_ SETTINGS settings.json
             KNOWN one.json /elsewhere/two.json SUITES golden e2e OPS conv* mlp FAMILIES conv
             DTYPES f32 bf16 DEVICE cuda:1 SEED 0 CASES 7 JOBS 3 OUT there LABELS gpu TIMEOUT 90
             ARGS --thorough --shard 1/2)""",
    )
    assert command == [
        *("check", "--subject", f"{user.folder}/my lib.so", "--prefix", "my_"),
        *("--settings", f"{user.folder}/settings.json"),
        *("--known", f"{user.folder}/one.json", "--known", "/elsewhere/two.json"),
        *("--device", "cuda:1", "--seed", "0", "--cases", "7", "--jobs", "3"),
        *("--suite", "golden,e2e", "--op", "conv*,mlp", "--family", "conv", "--dtype", "f32,bf16"),
        *("--out", f"{user.folder}/build/there", "--thorough", "--shard", "1/2"),
    ]
    assert properties["LABELS"] == ["assay", "gpu"]
    assert (properties["PROCESSORS"], properties["TIMEOUT"]) == (3, 90)


def test_a_target_stands_for_its_file_and_a_prefix_may_be_empty(user, prefix):
    command, _ = added_test(
        user,
        prefix,
        """add_library(theirs SHARED IMPORTED)
           set_target_properties(theirs PROPERTIES IMPORTED_LOCATION /opt/libtheirs.so)
           assay_add_check(NAME mine SUBJECT theirs PREFIX "")""",
    )
    out = f"{user.folder}/build/assay-results/mine"
    assert command == ["check", "--subject", "/opt/libtheirs.so", "--prefix", "", "--out", out]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("SUBJECT a.so", "expected NAME"),
        ("NAME mine SUBJECT a.so KNOWN", "expected a value after KNOWN"),
        ("NAME mine SUBJECT a.so SUITE golden", "expected a keyword but received SUITE"),
        ("NAME mine SUBJECT assay::headers", "expected a SHARED or MODULE library"),
    ],
)
def test_a_mistake_is_named(user, prefix, arguments, message):
    assert message in unwrapped(configure(user, prefix, f"assay_add_check({arguments})", status=1))
