from datetime import date
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from stride import api, cli, importers, records, summary, units
from stride.models import Sport
from stride.store import Store

SAMPLE = Path(__file__).parent.parent / "examples" / "spring.csv"


@pytest.fixture
def db(tmp_path, monkeypatch):
    path = tmp_path / "test.db"
    monkeypatch.setenv("STRIDE_DB", str(path))
    return path


def test_units():
    assert units.parse_distance("10k") == 10000
    assert units.parse_distance("1 mi") == pytest.approx(1609.344)
    assert units.parse_duration("1:05:00") == 3900
    assert units.format_pace(10000, 3150) == "5:15/km"


def test_importing_twice_adds_nothing(db):
    store = Store(db)
    store.add_many(importers.read_file(SAMPLE))
    store.add_many(importers.read_file(SAMPLE))
    assert len(store.activities()) == 8
    store.close()


def test_weekly_includes_weeks_off():
    weeks = summary.weekly(importers.read_file(SAMPLE))
    assert weeks[0].start == date(2024, 3, 25)
    assert [w.count for w in weeks] == [4, 3, 0, 1]


def test_records():
    best = {r.label: r for r in records.best_times(importers.read_file(SAMPLE), Sport.RUN)}
    assert set(best) == {"5k", "10k"}
    assert best["10k"].activity.name == "Spring 10k"


def test_cli_gear_mileage(db):
    runner = CliRunner()
    runner.invoke(cli.app, ["gear", "add", "Racers", "run", "--limit", "400"])
    runner.invoke(cli.app, ["add", "run", "12k", "58:00", "--gear", "Racers"])
    result = runner.invoke(cli.app, ["gear", "list"])
    assert result.exit_code == 0
    assert "12.0 km" in result.output


def test_api_add_and_list(db):
    client = TestClient(api.app)
    body = {"start": "2024-05-01T07:00:00", "sport": "run", "distance_m": 5000, "duration_s": 1500}
    assert client.post("/activities", json=body).status_code == 201
    assert client.post("/activities", json=body).status_code == 409
    assert [a["distance_m"] for a in client.get("/activities").json()] == [5000]
