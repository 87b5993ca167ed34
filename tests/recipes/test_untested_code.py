"""Inputs for ordinary code that has no tests: files, connections, queues, and numbers that a name limits."""

import pytest
from harness_kit import findings

RUNS = {
    "a factory's connection": """
        import sqlite3

        def connect(path="notes.db"):
            return sqlite3.connect(path)

        def create_tables(conn):
            conn.execute("CREATE TABLE note (body TEXT)")

        def it(conn):
            rows = conn.execute("SELECT body FROM note").fetchall()
            return len(rows)
    """,
    "a sample file": """
        import csv

        def it(path):
            with open(path) as file:
                for row in csv.DictReader(file):
                    if row["kind"] == "refund":
                        return True
    """,
    "a file from its writer": """
        def save_notes(path: str, title: str) -> None:
            with open(path, "w") as file:
                file.write(bytes([78, 79, 84, 69, 83, 49]).decode() + title)

        def load_notes(path: str):
            with open(path) as file:
                if sum(file.read(6).encode()) == 442:
                    return file.read()
    """,
    "a text in its format": """
        from datetime import datetime

        def it(text: str):
            day = datetime.strptime(text, "%d/%m/%Y")
            return day.year
    """,
}
QUEUE = """
    import asyncio
    from pathlib import Path

    async def enqueue(folder: Path, queue: asyncio.Queue) -> None:
        for path in folder.glob("*.csv"):
            await queue.put(path)
"""
MONTH_END = """
    from datetime import date, timedelta

    def month_end(year: int, month: int) -> date:
        return date(year + month // 12, month % 12 + 1, 1) - timedelta(days=1)
"""


@pytest.mark.parametrize("source", RUNS.values(), ids=RUNS)
def test_every_line_runs(repo, source):
    repo.commit({"samples/sales.csv": "kind\nrefund\n"})
    repo.stage({"m.py": source})
    function = repo.check().functions["it" if "def it(" in source else "load_notes"]
    assert function["changed_lines_run"] == function["changed_lines"] and function["verdict"] != "failed"
    assert "??" not in repo.git("status", "--short")


@pytest.mark.parametrize(
    ("source", "count"), [(QUEUE.replace("await ", ""), 1), (QUEUE, 0)], ids=["bug", "sound"]
)
def test_new_code_that_drops_a_coroutine_blocks(repo, source, count):
    repo.commit({"README.md": ""})
    repo.stage({"m.py": source})
    result = repo.check()
    assert (result.status, len(findings(result, "unawaited"))) == (count, count)


@pytest.mark.parametrize("has_bug", [True, False])
def test_a_month_that_the_code_pushes_out_of_range_is_shown(repo, has_bug):
    repo.commit({"README.md": ""})
    repo.stage({"m.py": MONTH_END.replace("month % 12", "month") if has_bug else MONTH_END})
    assert ["12)" in finding["call"] for finding in findings(repo.check(), "crash")] == [True] * has_bug
