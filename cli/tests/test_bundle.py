"""The bundle, on a stand-in for another host.

That host's Python is a new environment with only the packages that the bundle asks for. It is
made from ASSAY_SECOND_PYTHON if that is set, which then supplies all but torch.
"""

import importlib.util
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from driver import BUILD, CASES, Run

TORCH = importlib.util.find_spec("torch")
if TORCH is None:
    pytest.skip("this Python has no torch for the bundle to use", allow_module_level=True)

SOURCE = CASES.parent
BASE_PYTHON = os.environ.get("ASSAY_SECOND_PYTHON") or sys.executable


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def pack(folder, config=BUILD / "BundleConfig.cmake"):
    command = [os.environ["ASSAY_CPACK"], "--config", config, "-B", folder]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def package_folder(python, name):
    program = f"import importlib.util; print(importlib.util.find_spec({name!r}).origin)"
    return Path(output_of(python, "-c", program)).parent


@dataclass
class Host:
    folder: Path
    site: Path

    def link(self, package):
        """With its metadata and its libraries, which are in folders beside it."""
        for part in package.parent.glob(package.name + "*"):
            (self.site / part.name).symlink_to(part)

    def run(self, bundle, *arguments, launcher=()):
        out = self.folder / "out"
        # LeakSanitizer does not work under strace.
        environment = {"PATH": f"{self.folder}/bin:{os.defpath}", "ASAN_OPTIONS": "detect_leaks=0"}
        done = subprocess.run(
            [*launcher, bundle / "bin/assay", *arguments, "--jobs", "1", "--out", out],
            capture_output=True,
            text=True,
            cwd=self.folder,
            env=environment | {"CUDA_VISIBLE_DEVICES": ""},
            timeout=600,
            check=False,
        )
        return Run(done.returncode, done.stdout + done.stderr, out)


@pytest.fixture
def host(tmp_path):
    folder = tmp_path / "another python"
    output_of(BASE_PYTHON, "-m", "venv", "--without-pip", folder)
    host = Host(folder, next(folder.glob("lib/python*/site-packages")))
    for name in ("numpy", "scipy", "mpmath"):
        host.link(package_folder(BASE_PYTHON, name))
    torch = Path(TORCH.origin).parent
    host.link(torch)
    host.link(torch.with_name("nvidia"))
    return host


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    packed = pack(folder)
    assert packed.returncode == 0, packed.stdout + packed.stderr
    output_of("tar", "-xzf", folder / "assay-bundle.tar.gz", "-C", folder)
    return (folder / "assay-bundle").rename(folder / "another place")


def test_a_nightly_run_on_sim_touches_neither_the_build_nor_the_sources(bundle, host, tmp_path):
    trace = tmp_path / "trace"
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=%file", "-o", trace]
    flags = ["--device", "sim", "--op", "add,softmax,mlp", "--time", "120", "--seed", "1"]
    run = host.run(bundle, "nightly", *flags, launcher=strace)
    assert run.status == 0, run.output
    assert {row["device"] for row in run.results()} == {"sim"}
    assert "pass" in run.statuses(suite="golden")
    assert {path.name for path in run.folder.iterdir()} >= {"junit.xml", "summary.md"}
    assert "the dashboard was not written" not in run.output

    # Failed look-ups count too: on the build machine they might have succeeded.
    paths = {Path(text) for text in re.findall(r'"(/[^"]*)"', trace.read_text())}
    assert host.site / "torch/lib/libtorch_cpu.so" in paths
    forbidden = (SOURCE, BUILD, Path(TORCH.origin).parents[1])
    assert [path for path in paths if any(map(path.is_relative_to, forbidden))] == []
    carried = [path for path in paths if path.name.startswith(("libfmt", "libpugixml"))]
    assert all(path.is_relative_to(bundle) for path in carried)


def test_the_reference_runs_under_the_hosts_python(bundle, host):
    run = host.run(bundle, "check", "--op", "erf", "--check", "differential", "--cases", "40")
    assert run.status == 0, run.output
    version = output_of(BASE_PYTHON, "-V").split()[1]
    assert run.document["environment"]["reference"]["versions"]["python"] == version


def test_a_nightly_run_without_a_gpu_fails(bundle, host):
    run = host.run(bundle, "nightly")
    assert run.status == 2
    assert "cannot use cuda" in run.output


def test_another_torch_is_refused(bundle, host):
    (host.site / "torch").unlink()
    (host.site / "torch").mkdir()
    (host.site / "torch/__init__.py").touch()
    (host.site / "torch/version.py").write_text("__version__ = '2.3.0+cpu'")
    run = host.run(bundle, "check")
    assert run.status == 2
    assert "has torch 2.3.0+cpu, but this Assay was built against 2." in run.output


def test_missing_packages_are_named(bundle, host):
    (host.site / "torch").unlink()
    (host.site / "scipy").unlink()
    run = host.run(bundle, "check")
    assert run.status == 2
    assert "lacks these packages: torch, scipy" in run.output


def test_it_has_the_headers_and_the_licences_of_what_it_carries(bundle):
    assert (bundle / "include/assay/assay.h").exists()
    for name in ("fmt", "msgpack", "pugixml"):
        assert "Copyright" in (bundle / f"share/doc/assay/licences/{name}.txt").read_text()


def test_it_names_neither_this_machines_libtorch_nor_its_python(bundle):
    places = [os.fsencode(place) for place in (Path(TORCH.origin).parent / "lib", sys.executable)]
    files = (path for path in bundle.rglob("*") if path.is_file() and path.suffix != ".pyc")
    assert [path for path in files if any(place in path.read_bytes() for place in places)] == []


def test_a_bundle_that_is_too_large_is_not_made(tmp_path):
    config = tmp_path / "config.cmake"
    config.write_text(f'include("{BUILD}/BundleConfig.cmake")\nset(CPACK_ASSAY_MOST_BYTES 1000)')
    packed = pack(tmp_path, config)
    assert packed.returncode != 0
    assert "must stay under" in packed.stderr
    assert not (tmp_path / "assay-bundle.tar.gz").exists()
