"""Gathers the checks and searches of a pytest run into one run folder."""

from collections import Counter
from collections.abc import Generator
from typing import Any

import pytest

from assay.kernels.listeners import LISTENERS
from assay.results import RunFolder

Result = dict[str, Any]


class Gatherer:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._run = RunFolder("kernels", config.invocation_params.dir / "out")
        self._reports: list[Any] = []
        self._results: list[Result] = []
        self._summary = ""
        LISTENERS.append(self._reports.append)

    def pytest_unconfigure(self) -> None:
        LISTENERS.remove(self._reports.append)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        outcome = yield
        # With the test's report, they come back from the workers of pytest-xdist too.
        results = [result for report in self._reports for result in report.results(item.nodeid)]
        self._reports.clear()
        if results:
            outcome.get_result().assay_results = results

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._results += getattr(report, "assay_results", [])

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        if not self._results or hasattr(self._config, "workerinput"):
            return
        # A test may check one kernel several times.
        uses: Counter[tuple[str, ...]] = Counter()
        for result in self._results:
            key = tuple(result[name] for name in ("check", "op", "dtype", "direction"))
            uses[key] += 1
            result["check"] += f" #{uses[key]}" if uses[key] > 1 else ""
        self._run.environment["complete"] = exitstatus != pytest.ExitCode.INTERRUPTED
        try:
            chosen = self._config.getoption("assay_out")
            folder = self._run.prepare(chosen and self._config.invocation_params.dir / chosen)
            self._run.write(folder, self._results)
        except RuntimeError as error:
            self._summary = f"assay: the results were not written: {error}"
        else:
            self._summary = f"assay: results in {folder}"

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._summary:
            terminalreporter.write_line(self._summary)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("assay").addoption(
        "--assay-out", metavar="DIR", help="folder for Assay's results (default: a new one in out/)"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Gatherer(config))
