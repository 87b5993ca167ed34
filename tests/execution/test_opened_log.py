"""The log of opened files is read while workers append to it."""

import os
import tempfile
from pathlib import Path

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from verifybot_hook.execution.opened_log import OpenedLog


def test_a_log_that_no_worker_has_made_is_empty(tmp_path):
    assert OpenedLog(tmp_path / "opened").files() == set()


@seed(1)
@settings(max_examples=50, deadline=None)
@given(st.lists(st.lists(st.sampled_from([b"a", b"/", b"\xc3", b"\xa9", b"\0"])).map(b"".join)))
def test_every_whole_entry_is_read_wherever_the_writes_end(writes):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "opened")
        log, written = OpenedLog(path), b""
        for data in writes:
            written += data
            path.write_bytes(written)
            assert log.files() == set(map(os.fsdecode, written.split(b"\0")[:-1]))
