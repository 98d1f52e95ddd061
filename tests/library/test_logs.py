"""The log's lines."""

import logging
import re

from wakeful.telemetry.logs import _Formatter
from wakeful.text import Redactor


def test_a_line_has_its_time_and_its_traceback_and_no_secret():
    secret = "a secret key"
    raised = (ValueError, ValueError(secret), None)
    record = logging.LogRecord("wakeful.turns", logging.ERROR, "", 0, "Saw %s", (secret,), raised)
    assert re.fullmatch(
        r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d ERROR wakeful.turns: Saw \[redacted]\n"
        r"ValueError: \[redacted]",
        _Formatter(Redactor([secret])).format(record),
    )
