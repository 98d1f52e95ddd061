import asyncio

import pytest

from wakeful_turns.replay import open_trace, replay


@pytest.fixture(scope="session")
def replayed(tmp_path_factory):
    """Replays a trace's bytes, and returns the events that it reproduced, with its result."""
    path = tmp_path_factory.mktemp("replay") / "trace.jsonl"

    def run(data, *, key=None, **options):
        path.write_bytes(data)
        events = []
        with open_trace(path, key=key) as trace:
            return events, asyncio.run(replay(trace, on_event=events.append, **options))

    return run
