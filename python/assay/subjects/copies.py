"""Makes a call huge, as a case's `copies` asks."""

from collections.abc import Callable

import numpy as np

from assay.subjects.adapter import Adapter, Array

PLACES = 7


def picks(count: int, rows: int) -> list[int]:
    """Where each of a result's rows is read. They crowd towards the end."""
    places = ((rows - 1 - row) % PLACES for row in range(rows))
    from_end = (place and (count - 1) >> (PLACES - 1 - place) for place in places)
    return [(count - 1 - back) * rows + row for row, back in enumerate(from_end)]


def with_copies(
    adapter: Adapter, function: Callable[..., list[Array]], count: int, repeated: set[int]
) -> Callable[..., list[Array]]:
    """`repeated` holds the positions of the arguments that get the copies."""

    def repeat(array: Array) -> Array:
        return adapter.OPS["repeat"](array, [count] + [1] * (len(array.shape) - 1))

    def pick(array: Array) -> Array:
        index = np.array(picks(count, array.shape[0] // count), np.int64)
        return adapter.OPS["index_select"](array, 0, adapter.from_numpy(index))

    def huge(*arrays: Array) -> list[Array]:
        given = [repeat(array) if at in repeated else array for at, array in enumerate(arrays)]
        return [pick(output) for output in function(*given)]

    return huge
