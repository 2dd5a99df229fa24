"""Reads a Retry-After header (RFC 9110), which holds seconds or a date."""

import time
from datetime import UTC
from email.utils import parsedate_to_datetime


def seconds(header: str, shortest: float, longest: float) -> float | None:
    """None if it holds neither."""
    try:
        asked = float(header) if header.isdecimal() else _timestamp(header) - time.time()
    except (ValueError, OverflowError):
        return None
    return min(max(asked, shortest), longest)


def _timestamp(date: str) -> float:
    moment = parsedate_to_datetime(date)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
