"""What `cmake --install` or CPack gives, used with nothing set in the environment."""

import importlib.util
import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from outside import BUILD, SOURCE, cached, unwrapped

EXAMPLES = "share/doc/assay/examples"
QUICK_CHECK = ("check", "--op", "erf", "--check", "values,differential", "--jobs", "1")


def assert_loss_fell(output):
    first, last = map(float, re.search(r"loss (\S+) -> (\S+)", output).groups())
    assert last < first / 10


def configure_mlp(user, prefix):
    options = ["-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}"]
    return user.run_apart("cmake", "-S", prefix / EXAMPLES / "mlp", "-B", "build", *options)


def pkg_config(user, prefix, *options):
    user.environment["PKG_CONFIG_PATH"] = str(prefix / "lib/pkgconfig")
    return shlex.split(user.run("pkg-config", *options, "assay"))


def build_with_pkg_config(user, prefix, source):
    flags = pkg_config(user, prefix, "--cflags", "--libs")
    compiler = "cc -std=c99 -pedantic-errors" if source.endswith(".c") else "c++ -std=c++20"
    command = [*compiler.split(), *user.environment["CFLAGS"].split(), "-Wall", "-Werror"]
    user.run_apart(*command, prefix / EXAMPLES / source, *flags, "-lm", "-o", "program")
    return user.folder / "program"


@pytest.fixture
def copy(prefix, tmp_path):
    """An installation to damage."""
    return shutil.copytree(prefix, tmp_path / "copy")


def edit_manifest(prefix, **changes):
    path = prefix / "share/assay/installation.json"
    manifest = json.loads(path.read_text())
    for key, value in changes.items():
        (manifest if key in manifest else manifest["libtorch"])[key] = str(value)
    path.write_text(json.dumps(manifest))


def libtorch_of(prefix):
    return json.loads((prefix / "share/assay/installation.json").read_text())["libtorch"]


@pytest.mark.parametrize("path", [BUILD / "bin/assay", SOURCE / "cases/golden"])
def test_a_reach_into_the_build_or_the_sources_is_noticed(user, path):
    with pytest.raises(AssertionError, match=path.name):
        user.run_apart("ls", path)


@pytest.mark.op_library
def test_check_needs_no_settings(user, prefix):
    user.run_apart(prefix / "bin/assay", *QUICK_CHECK, "--out", "out")
    assert user.statuses("out", suite="golden") == {"pass"}
    assert user.statuses("out", suite="property") == {"pass"}


@pytest.mark.op_library
@pytest.mark.thorough
def test_the_whole_check_passes(user, prefix):
    user.run_apart(prefix / "bin/assay", "check", "--out", "out")
    for suite in ("golden", "property", "e2e"):
        assert "pass" in user.statuses("out", suite=suite)


@pytest.mark.op_library
@pytest.mark.thorough
def test_the_simulated_device_loads(user, prefix):
    user.run_apart(prefix / "bin/assay", *QUICK_CHECK, "--device", "sim", "--out", "out")
    assert user.statuses("out", device="sim") == {"pass"}


@pytest.mark.op_library
@pytest.mark.thorough
def test_the_benchmarks_find_their_peers(user, prefix):
    flags = ["--filter", "^op/gelu/realistic$", "--rounds", "1", "--no-instructions"]
    user.run_apart(prefix / "bin/assay", "bench", *flags, "--out", "out")
    timed = json.loads((user.folder / "out/benchmarks.json").read_text())["benchmarks"]
    sides = {row["run_name"].split("/")[3] for row in timed}
    assert "aten" in sides
    assert ("pytorch" in sides) == (importlib.util.find_spec("torch") is not None)


def test_a_library_that_knows_nothing_of_assay_is_judged(user, prefix):
    source = prefix / EXAMPLES / "subject/tiny.c"
    user.run("cc", "-std=c99", "-shared", "-fPIC", source, "-lm", "-o", "libtiny.so")
    subject = ["--subject", "libtiny.so", "--prefix", "tiny_", "--op", "add", "--jobs", "1"]
    user.run_apart(prefix / "bin/assay", "check", *subject, "--cases", "5", "--out", "out")
    assert "pass" in user.statuses("out", suite="golden")
    assert "pass" in user.statuses("out", suite="property")


@pytest.mark.op_library
def test_both_programs_train_through_find_package(user, prefix):
    assert "Warning" not in configure_mlp(user, prefix)
    user.run_apart("cmake", "--build", "build")
    assert_loss_fell(user.run_apart("build/train_c"))
    assert_loss_fell(user.run_apart("build/train_cpp"))
    user.run_apart("ctest", "--test-dir", "build", "-L", "assay", "--no-tests=error")
    assert "pass" in user.statuses("build/assay-results/ops", op="mse_loss")


@pytest.mark.op_library
@pytest.mark.parametrize(
    "source", ["mlp/train.c", pytest.param("mlp/train.cpp", marks=pytest.mark.thorough)]
)
def test_a_program_trains_through_pkg_config(user, prefix, source):
    assert_loss_fell(user.run_apart(build_with_pkg_config(user, prefix, source)))


def test_the_version_is_the_same_everywhere(user, prefix):
    version = cached("CMAKE_PROJECT_VERSION")
    assert user.run(prefix / "bin/assay", "--version").strip() == version
    assert pkg_config(user, prefix, "--modversion") == [version]
    for wanted, status in [(f"{version} EXACT", 0), ("99", 1)]:
        project = f"project(user NONE)\nfind_package(assay {wanted} REQUIRED)"
        user.write("CMakeLists.txt", f"cmake_minimum_required(VERSION 3.20)\n{project}")
        user.run(
            "cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", status=status
        )


@pytest.mark.op_library
def test_a_python_without_the_references_packages_is_named(user, prefix):
    user.run(sys.executable, "-m", "venv", "--without-pip", "bare")
    user.environment["ASSAY_PYTHON"] = "bare/bin/python"
    output = user.run(prefix / "bin/assay", *QUICK_CHECK, status=2)
    assert "bare/bin/python lacks these packages: numpy, scipy, mpmath;" in output


@pytest.mark.op_library
def test_a_libtorch_that_was_upgraded_since_is_refused(user, copy):
    edit_manifest(copy, version="2.3.0")
    output = user.run(copy / "bin/assay", *QUICK_CHECK, status=2)
    assert "cannot find libtorch 2.3.0" in output
    assert "ASSAY_PYTHON" in output
    assert str(copy / "lib/assay/libtorch") in output


@pytest.mark.op_library
def test_a_link_says_where_libtorch_has_gone(user, copy):
    folder = Path(libtorch_of(copy)["folder"])
    edit_manifest(copy, folder=user.folder / "gone", python=user.folder / "gone/python")
    link = copy / "lib/assay/libtorch"
    assert f'ln -s FOLDER "{link}"' in unwrapped(configure_mlp(user, copy))

    link.symlink_to(folder)
    assert "Warning" not in configure_mlp(user, copy)
    loaded = user.run("ldd", copy / "lib/libassay.so")
    assert f"libtorch_cpu.so => {link}/lib/libtorch_cpu.so" in loaded
    assert "not found" not in loaded
    assert f"=> {folder.parent}/" not in loaded.replace(f"=> {copy}", "")
    user.run(copy / "bin/assay", "check", "--suite", "golden", "--op", "erf", "--jobs", "1")
