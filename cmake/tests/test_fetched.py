"""Assay as a part of another project, fetched from a git URL. Most of these build it again."""

import json
import os
import shutil
import sys

import pytest
from outside import SOURCE, User, cache_of, cached, unwrapped

JOBS = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The checkout as it is now, committed in a repository of its own."""
    author = User(tmp_path_factory.mktemp("repository"))
    listed = author.run("git", "-C", SOURCE, "ls-files", "-z", "-co", "--exclude-standard")
    for name in listed.split("\0"):
        if (SOURCE / name).is_file():
            (author.folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(SOURCE / name, author.folder / name)
    author.run("git", "init")
    author.run("git", "add", ".")
    author.run(
        "git", "-c", "user.name=Test", "-c", "user.email=test@invalid", "commit", "-m", "All"
    )
    return author.folder


def configure(user, project, repository, *more, python=sys.executable, status=0):
    options = [f"-DASSAY_GIT_URL={repository.as_uri()}", f"-DPython3_EXECUTABLE={python}", *more]
    return user.run_apart(
        "cmake", "-S", project, "-B", "build", "-G", "Ninja", *options, status=status
    )


def build(user):
    user.run("cmake", "--build", "build", "--parallel", JOBS)


def ctest(user, *arguments, status=0):
    command = ["ctest", "--test-dir", "build", "--output-on-failure", "--no-tests=error"]
    return user.run_apart(*command, *arguments, status=status)


@pytest.fixture
def example(user, repository):
    return shutil.copytree(repository / "examples", user.folder / "examples") / "fetch_content"


@pytest.fixture
def bare_python(user):
    user.run(sys.executable, "-m", "venv", "--without-pip", "bare")
    return user.folder / "bare/bin/python"


def test_the_harness_leaves_the_project_as_it_was(user, example, repository):
    assert "Warning" not in configure(user, example, repository)
    cache = cache_of(user.folder / "build")
    assert cache["CMAKE_BUILD_TYPE"] == ""
    assert "-O2" not in cache["CMAKE_CXX_FLAGS"]
    assert not {"BUILD_TESTING", "GTest_DIR", "CPACK_BINARY_TGZ"} & cache.keys()
    made = {path.name for path in (user.folder / "build").iterdir()}
    assert not {"compile_commands.json", "CPackConfig.cmake", "bin", "lib", "share"} & made
    assert "Total Tests: 1" in ctest(user, "--show-only")
    user.run("cmake", "--install", "build", "--prefix", "installed")
    assert not (user.folder / "installed").exists()


def test_the_harness_gives_its_headers_to_a_project_in_plain_c(user, example, repository):
    user.write(example / "mine.c", "#include <assay/assay.h>\nint dtype = ASSAY_F32;\n")
    with (example / "CMakeLists.txt").open("a") as lists:
        lists.write("add_library(mine mine.c)\ntarget_link_libraries(mine assay::headers)\n")
    configure(user, example, repository)
    user.run("cmake", "--build", "build", "--target", "mine")


def test_the_harness_names_what_python_lacks(user, example, repository, bare_python):
    output = unwrapped(configure(user, example, repository, python=bare_python))
    assert f"{bare_python} lacks these packages: numpy scipy mpmath msgpack" in output


@pytest.mark.thorough
def test_the_harness_judges_the_projects_library_with_its_known_findings(user, example, repository):
    configure(user, example, repository)
    build(user)
    ctest(user)
    out = "build/assay-results/tiny_tensor.check"
    assert "pass" in user.statuses(out, suite="golden")
    assert "pass" in user.statuses(out, suite="property")

    # The project adopts the suite with a fault in its library, and then makes another.
    def rename(**symbols):
        user.write(example / "settings.json", json.dumps({"format": 1, "rename": symbols}))

    lists = example / "CMakeLists.txt"
    narrow = "KNOWN known.json SETTINGS settings.json OPS add mul"
    lists.write_text(lists.read_text().replace("KNOWN known.json", narrow))
    rename(add="sub")
    build(user)
    ctest(user, status=8)
    assert "fail" in user.statuses(out, op="add")

    [test] = json.loads(ctest(user, "--show-only=json-v1"))["tests"]
    user.run(*test["command"], "--write-known", example / "known.json", status=1)
    ctest(user)
    assert "known" in user.statuses(out, op="add")

    rename(add="sub", mul="sub")
    ctest(user, status=8)
    assert "fail" in user.statuses(out, op="mul")


@pytest.fixture
def training_project(user, repository):
    """The project that calls find_package, which here stands for the fetch."""
    shutil.copytree(repository / "examples/mlp", user.folder / "project/mlp")
    lists = """
        cmake_minimum_required(VERSION 3.25)
        project(user LANGUAGES C CXX)
        include(FetchContent)
        FetchContent_Declare(assay GIT_REPOSITORY ${ASSAY_GIT_URL} GIT_TAG HEAD
          OVERRIDE_FIND_PACKAGE)
        FetchContent_MakeAvailable(assay)
        enable_testing()
        add_subdirectory(mlp)
    """
    return user.write("project/CMakeLists.txt", lists).parent


def test_the_op_library_says_how_to_do_without_torch(
    user, training_project, repository, bare_python
):
    output = configure(user, training_project, repository, python=bare_python, status=1)
    assert "ASSAY_BUILD_OPS=OFF" in output


@pytest.mark.thorough
def test_the_op_library_trains_and_passes_its_check(user, training_project, repository):
    libtorch = f"-DASSAY_TORCH_PREFIX={cached('ASSAY_TORCH_PREFIX')}"
    configure(user, training_project, repository, libtorch)
    build(user)
    assert "0 tests failed out of 3" in ctest(user)
    assert "pass" in user.statuses("build/mlp/assay-results/ops", op="mse_loss")
