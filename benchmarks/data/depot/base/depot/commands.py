import click
from flask.cli import with_appcontext

from . import clock, mail, reports
from .models import db

CHASE_EVERY_DAYS = 3


@click.command("init-db")
@with_appcontext
def init_db():
    """Create any missing tables."""
    db.create_all()
    click.echo("Database ready.")


@click.command("chase-overdue")
@click.option("--dry-run", is_flag=True, help="List the customers without emailing them.")
@with_appcontext
def chase_overdue(dry_run):
    """Email customers whose tools are late, at most every third day."""
    today = clock.today()
    count = 0
    for rental in reports.overdue(today):
        if rental.chased_on and (today - rental.chased_on).days < CHASE_EVERY_DAYS:
            continue
        click.echo(f"{rental.user.email}: {rental.tool.name}")
        count += 1
        if not dry_run:
            mail.overdue(rental, today)
            rental.chased_on = today
    db.session.commit()
    click.echo(f"{count} to chase." if dry_run else f"{count} chased.")
