from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from . import importers, records, summary
from .gear import mileage
from .models import Activity, Gear, Sport
from .store import Store, default_path
from .units import (
    Units,
    format_distance,
    format_duration,
    format_effort,
    parse_distance,
    parse_duration,
)

app = typer.Typer(help="A training log for running and cycling.", no_args_is_help=True)
gear_app = typer.Typer(help="Shoes and bikes.", no_args_is_help=True)
app.add_typer(gear_app, name="gear")

Day = Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"])]
When = Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d %H:%M", "%Y-%m-%d"])]
Last = Annotated[int, typer.Option(min=1, help="How many to show.")]


@dataclass
class State:
    store: Store
    units: Units


def fail(message) -> NoReturn:
    typer.echo(f"error: {message}", err=True)
    raise typer.Exit(1)


def activity_line(a: Activity, units: Units) -> str:
    effort = format_effort(a.sport, a.distance_m, a.duration_s, units)
    return (
        f"{a.id:>4}  {a.day}  {a.sport:<4}  {format_distance(a.distance_m, units):>9}"
        f"  {format_duration(a.duration_s):>8}  {effort:>10}  {a.name}"
    )


def print_periods(periods, date_format, units):
    if not periods:
        typer.echo("Nothing logged yet.")
    for p in periods:
        typer.echo(
            f"{p.start:{date_format}}  {p.count:>3}x  {format_distance(p.distance_m, units):>10}"
            f"  {format_duration(p.duration_s):>9}  {p.elevation_m:>5.0f} m up"
        )


@app.callback()
def main(ctx: typer.Context, db: Path | None = None, units: Units = Units.KM):
    store = Store(db or default_path())
    ctx.call_on_close(store.close)
    ctx.obj = State(store, units)


@app.command()
def add(
    ctx: typer.Context,
    sport: Sport,
    distance: str,
    time: str,
    when: When = None,
    name: str = "",
    gear: str | None = None,
    hr: int | None = None,
):
    """Log an activity by hand."""
    try:
        activity = Activity(
            start=when or datetime.now(),
            sport=sport,
            distance_m=parse_distance(distance, ctx.obj.units),
            duration_s=parse_duration(time),
            name=name,
            gear=gear,
            avg_hr=hr,
        )
    except ValueError as e:
        fail(e)
    new_id = ctx.obj.store.add(activity)
    if new_id is None:
        fail("that activity is already in the log")
    typer.echo(f"Added #{new_id}")


@app.command("import")
def import_files(
    ctx: typer.Context,
    files: Annotated[list[Path], typer.Argument(exists=True, dir_okay=False)],
):
    """Import CSV or JSON files."""
    for path in files:
        try:
            activities = importers.read_file(path)
        except importers.BadFile as e:
            fail(e)
        added = ctx.obj.store.add_many(activities)
        typer.echo(f"{path.name}: {added} added, {len(activities) - added} skipped")


@app.command("list")
def list_activities(
    ctx: typer.Context,
    sport: Sport | None = None,
    since: Day = None,
    until: Day = None,
    last: Last = 20,
):
    """Show the most recent activities."""
    found = ctx.obj.store.activities(sport, since and since.date(), until and until.date())
    for a in found[-last:]:
        typer.echo(activity_line(a, ctx.obj.units))


@app.command()
def delete(ctx: typer.Context, activity_id: int):
    """Remove an activity."""
    if not ctx.obj.store.delete(activity_id):
        fail(f"no activity #{activity_id}")
    typer.echo(f"Deleted #{activity_id}")


@app.command()
def weeks(ctx: typer.Context, sport: Sport | None = None, last: Last = 8):
    """Totals per week."""
    periods = summary.weekly(ctx.obj.store.activities(sport))
    print_periods(periods[-last:], "%Y-%m-%d", ctx.obj.units)


@app.command()
def months(ctx: typer.Context, sport: Sport | None = None, last: Last = 12):
    """Totals per month."""
    periods = summary.monthly(ctx.obj.store.activities(sport))
    print_periods(periods[-last:], "%b %Y", ctx.obj.units)


@app.command("records")
def show_records(ctx: typer.Context, sport: Sport = Sport.RUN):
    """Personal records."""
    units = ctx.obj.units
    activities = ctx.obj.store.activities(sport)
    for r in records.best_times(activities, sport):
        effort = format_effort(sport, r.distance_m, r.time_s, units)
        typer.echo(f"{r.label:<9} {format_duration(r.time_s):>9}  {effort:>10}  {r.activity.day}")
    far = records.longest(activities, sport)
    if far:
        typer.echo(f"{'longest':<9} {format_distance(far.distance_m, units):>9}  {'':>10}  {far.day}")


@gear_app.command("add")
def gear_add(
    ctx: typer.Context, name: str, sport: Sport, limit: str | None = None, initial: str = "0"
):
    """Add a pair of shoes or a bike."""
    units = ctx.obj.units
    try:
        gear = Gear(
            name=name,
            sport=sport,
            initial_m=parse_distance(initial, units),
            limit_m=parse_distance(limit, units) if limit else None,
        )
        ctx.obj.store.add_gear(gear)
    except ValueError as e:
        fail(e)
    typer.echo(f"Added {name}")


@gear_app.command("list")
def gear_list(ctx: typer.Context, show_all: Annotated[bool, typer.Option("--all")] = False):
    """Show how far everything has gone."""
    for u in mileage(ctx.obj.store, include_retired=show_all):
        distance = format_distance(u.distance_m, ctx.obj.units)
        typer.echo(f"{u.gear.name:<20} {distance:>10}  {u.uses:>3}x  {u.status}")


@gear_app.command("retire")
def gear_retire(ctx: typer.Context, name: str):
    """Hide gear from the list."""
    if not ctx.obj.store.retire_gear(name):
        fail(f"no gear called {name!r}")
    typer.echo(f"Retired {name}")
