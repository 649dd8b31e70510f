import pytest

pytest.register_assert_rewrite("support")


def pytest_generate_tests(metafunc):
    """Runs each check of a FamilyChecks class on that family's data."""
    parameters = getattr(metafunc.cls, "parameters", None)
    if parameters is None:
        return
    for name, values in parameters().items():
        if name in metafunc.fixturenames:
            metafunc.parametrize(name, values, ids=str)
