"""A trace that an earlier version wrote must keep replaying. Add to these; never rewrite one."""

import gzip
from pathlib import Path

import pytest

TRACES = sorted(Path(__file__).with_name("traces").iterdir())


@pytest.mark.parametrize("path", TRACES, ids=lambda path: path.name)
def test_it_still_replays(replayed, path):
    data = gzip.decompress(path.read_bytes())
    events, _ = replayed(data)
    assert len(events) == data.count(b'\n{"event":') > 200
