"""How an op refuses its arguments."""


class Rejected(Exception):
    """The arguments are invalid for the op. Any other exception is a bug in the reference."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Rejected(reason)
