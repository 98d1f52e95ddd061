"""The log, with secrets removed."""

import logging
import time
from functools import lru_cache

from wakeful.settings import Settings
from wakeful.text import Redactor


class _Formatter(logging.Formatter):
    def __init__(self, redact: Redactor) -> None:
        super().__init__()
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        heading = f"{_clock(int(record.created))} {record.levelname} {record.name}"
        return self._redact(f"{heading}: {super().format(record)}")


@lru_cache(maxsize=1)
def _clock(seconds: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(settings.redact))
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    # No line shows these, and finding them out is half of what a line costs.
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging._srcfile = None
    # It logs a traceback for each try at a database that is down, which the services say in a line.
    logging.getLogger("asyncpg.pool").setLevel(logging.ERROR)
