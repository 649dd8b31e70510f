"""The logic of ./run, in a copy of it whose Python, pip and CMake only write down their calls."""

import os
import shutil

import pytest
from outside import SOURCE

FAKE_PYTHON = """#!/bin/bash
echo "$0 $*" >> "$LOG"
case "$*" in
  "-m venv "*) mkdir -p "$3/bin" "$3/lib/python3/site-packages/torch" && cp "$0" "$3/bin/python" ;;
  *" torch==9.9") exit 1 ;;
  *" torch=="*) echo "cuda: Optional[str] = $CUDA" > "${0%/bin/*}/lib/python3/site-packages/torch/version.py" ;;
  *" pytest "*"--route install"*) exit 1 ;;
esac
"""  # noqa: E501
FAKE_CMAKE = """#!/bin/bash
echo "cmake $*" >> "$LOG"
[[ $1 == -S ]] || exit 0
mkdir -p "$4/bin" && touch "$4/build.ninja"
printf '#!/bin/bash\\necho "$0 $* python=$ASSAY_PYTHON"' > "$4/bin/assay" && chmod +x "$4/bin/assay"
"""


@pytest.fixture
def run(user):
    for name in ("run", "CMakePresets.json"):
        shutil.copy(SOURCE / name, user.folder)
    shutil.copytree(SOURCE / "cmake", user.folder / "cmake")
    with (user.folder / "cmake/setup.sh").open("a") as script:
        script.write("install_system_packages() { :; }\n")
    for name, text in {"python3": FAKE_PYTHON, "cmake": FAKE_CMAKE}.items():
        user.write(f"fakes/{name}", text).chmod(0o755)
    log = user.write("log", "")
    common = {"PATH": f"{user.folder}/fakes:{os.defpath}", "LOG": log, "CUDA": "'13.0'"}

    def run(*arguments, status=0, **environment):
        """Returns the output, then the calls, with the checkout's folder left out."""
        log.write_text("")
        user.environment = common | environment
        output = user.run("./run", *arguments, status=status)
        return [text.replace(f"{user.folder}/", "") for text in (output, log.read_text())]

    return run


def test_an_environment_of_the_users_is_never_cleared(run, user):
    own = user.write(".venv/notes.txt", "mine")
    user.write(".venv-unfinished", "")
    assert "did not make it" in run("check", status=2)[0]
    assert own.read_text() == "mine"


def test_two_versions_keep_their_own_environments_and_builds(run):
    assert "\nbuild/bin/assay check" in run("check")[0]
    output, calls = run("check", "--out", "new", ASSAY_TORCH="2.12.0")
    assert "\nbuild-torch-2.12.0/bin/assay check --out new" in output
    assert "-DPython3_EXECUTABLE=.venv-torch-2.12.0/bin/python" in calls
    assert " torch==2.12.0\n" in calls
    assert " numpy==" in calls
    assert ".venv/" not in calls

    for environment in ({}, {"ASSAY_TORCH": "2.12.0"}):
        _, calls = run("check", **environment)
        assert [call.split()[:2] for call in calls.splitlines()] == [["cmake", "--build"]]


@pytest.mark.parametrize(
    ("cuda", "headers"),
    [("'12.8'", ["[cccl,nvcc]==12.8.*"]), ("'13.2'", ["[cccl,crt]==13.2.*"]), ("None", [])],
)
def test_cudas_headers_follow_the_wheel(run, cuda, headers):
    _, calls = run("check", ASSAY_TORCH="2.10.0", CUDA=cuda)
    assert [part.split()[0] for part in calls.split("cuda-toolkit")[1:]] == headers


def test_the_pinned_version_is_the_default_build(run):
    pinned = (SOURCE / "cmake/requirements/torch.txt").read_text().split()[0].split("==")[1]
    assert "\nbuild/bin/assay" in run("check", ASSAY_TORCH=pinned)[0]


def test_a_given_python_is_only_the_base_of_a_versions_environment(run, user):
    mine = shutil.copy(user.folder / "fakes/python3", user.folder / "fakes/mine")
    output, calls = run("check", ASSAY_TORCH="2.12.0", ASSAY_PYTHON=mine)
    assert "fakes/mine -m venv" in calls
    assert "fakes/mine -m pip" not in calls
    assert output.endswith("python=\n")


def test_each_prefix_has_a_build_of_its_own(run, user):
    for name in ("a/libtorch", "b/libtorch"):
        (user.folder / name).mkdir(parents=True)
    first, again, second = (
        run("check", ASSAY_TORCH_PREFIX=name)[0].splitlines()[-1]
        for name in ("a/libtorch", "a/libtorch/", "b/libtorch")
    )
    assert first == again != second
    assert not (user.folder / "build").exists()


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"ASSAY_TORCH": "../libtorch"}, "expected a version such as"),
        ({"ASSAY_TORCH": "9.9"}, "could not install torch==9.9"),
        ({"ASSAY_TORCH": "2.12.0", "ASSAY_TORCH_PREFIX": "."}, "choose one"),
        ({"ASSAY_TORCH": "2.12.0", "ASSAY_PRESET": "harness"}, "has no libtorch"),
        ({"ASSAY_TORCH_PREFIX": "absent"}, "is not a folder"),
    ],
)
def test_a_bad_setting_is_named(run, environment, message):
    assert message in run("check", status=2, **environment)[0]


def test_help_sets_nothing_up_and_names_every_command(run):
    output, calls = run("--help")
    assert calls == ""
    released = (SOURCE / "lib/api/released/command_line.txt").read_text().splitlines()
    commands = {line.split()[1] for line in released if line.startswith("assay ")} - {"--version"}
    listed = {line.split()[0] for line in output.splitlines() if line.startswith("  ")}
    assert commands | {"test", "lint", "install", "bundle", "record", "release-check"} <= listed


def test_release_check_goes_on_after_a_failure_and_ends_with_a_table(run):
    output, _ = run("release-check", "install", "second-torch", "archive", status=1)
    assert [line.split()[:2] for line in output.splitlines()[-3:]] == [
        ["install", "FAILED"],
        ["second-torch", "skipped"],
        ["archive", "passed"],
    ]
    run("release-check", "archive", "second-torch", status=0)
    run("release-check", "second-torch", status=2)


def test_release_check_refuses_an_unknown_step_before_it_runs_any(run):
    output, calls = run("release-check", "archive", "nonsense", status=2)
    assert "no step 'nonsense'" in output
    assert calls == ""
