"""Who is told of every report. This imports no framework, for the pytest plug-in's sake."""

from collections.abc import Callable
from typing import Any

LISTENERS: list[Callable[[Any], None]] = []
