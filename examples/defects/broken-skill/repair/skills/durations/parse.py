import re

SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def seconds(duration: str) -> int:
    parts = re.findall(r"([0-9]+)([a-z])", duration)
    return sum(int(count) * SECONDS[unit] for count, unit in parts)
