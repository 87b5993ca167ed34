from datetime import date
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Query

from . import records, summary
from .models import Activity, Sport
from .store import Store, default_path

app = FastAPI(title="stride")


def get_store():
    store = Store(default_path())
    try:
        yield store
    finally:
        store.close()


DB = Annotated[Store, Depends(get_store)]


@app.get("/activities")
def list_activities(
    store: DB,
    sport: Sport | None = None,
    since: date | None = None,
    until: date | None = None,
) -> list[Activity]:
    return store.activities(sport, since, until)


@app.post("/activities", status_code=201)
def create_activity(activity: Activity, store: DB):
    new_id = store.add(activity)
    if new_id is None:
        raise HTTPException(409, "that activity is already in the log")
    return store.get(new_id)


@app.get("/activities/{activity_id}")
def get_activity(activity_id: int, store: DB) -> Activity:
    activity = store.get(activity_id)
    if activity is None:
        raise HTTPException(404, "no such activity")
    return activity


@app.get("/summary/weekly")
def weekly_summary(
    store: DB, sport: Sport | None = None, last: Annotated[int, Query(ge=1)] = 12
):
    return summary.weekly(store.activities(sport))[-last:]


@app.get("/records")
def personal_records(store: DB, sport: Sport = Sport.RUN):
    return [
        {"label": r.label, "time_s": r.time_s, "date": r.activity.day, "id": r.activity.id}
        for r in records.best_times(store.activities(sport), sport)
    ]
