import pytest
from outside import BUILD, User, cached


def pytest_addoption(parser):
    parser.addoption("--route", choices=["install", "archive"], default="install")
    parser.addoption("--thorough", action="store_true", help="also run what takes minutes")


def pytest_configure(config):
    config.addinivalue_line("markers", "thorough: runs only with --thorough")
    config.addinivalue_line("markers", "op_library: needs a build that has the op library")


def pytest_runtest_setup(item):
    if item.get_closest_marker("thorough") and not item.config.getoption("thorough"):
        pytest.skip("./run release-check runs this")
    if item.get_closest_marker("op_library") and not (BUILD / "lib/libassay.so").exists():
        pytest.skip("this build has no op library")


@pytest.fixture
def user(tmp_path):
    return User(tmp_path)


@pytest.fixture(scope="session")
def prefix(request, tmp_path_factory):
    """An installation that has been moved since it was made."""
    packager = User(tmp_path_factory.mktemp("installation"))
    first_place = packager.folder / "first"
    if request.config.getoption("route") == "install":
        packager.run(cached("CMAKE_COMMAND"), "--install", BUILD, "--prefix", first_place)
    else:
        config = BUILD / "CPackConfig.cmake"
        packager.run(cached("CMAKE_CPACK_COMMAND"), "--config", config, "-B", packager.folder)
        [archive] = packager.folder.glob("assay-*.tar.gz")
        first_place.mkdir()
        packager.run("tar", "-xzf", archive, "-C", first_place, "--strip-components=1")
    return first_place.rename(packager.folder / "second place")
