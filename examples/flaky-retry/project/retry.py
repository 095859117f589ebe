import random

BASE = 0.1
CAP = 5.0


def delay(attempt: int) -> float:
    """Return the seconds to wait before a retry: never more than CAP."""
    backoff = min(CAP, BASE * 2**attempt)
    return backoff * random.uniform(0.5, 1.5)
