"""The catalogue's einsum labels, as the text that frameworks take."""

from collections.abc import Sequence
from string import ascii_lowercase


def equation(result: Sequence[int], *operands: Sequence[int]) -> str:
    """Such as "ab,bc->ac"."""
    *given, wanted = ("".join(ascii_lowercase[n] for n in x) for x in (*operands, result))
    return f"{','.join(given)}->{wanted}"
