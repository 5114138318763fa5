"""Version numbers, as far as they tell releases apart."""

import re


def release_number(version: str) -> tuple[int, ...]:
    """(24, 1) for `v24.1.3`; empty where there is no number."""
    return tuple(int(number) for number in re.findall(r"\d{1,9}", version)[:2])
