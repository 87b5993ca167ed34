from datetime import timedelta

from django.core.management.base import BaseCommand, CommandError
from django.utils import timezone

from boards.models import Thread


class Command(BaseCommand):
    help = "Lock threads that nobody has posted in for a while. Pinned threads stay open."

    def add_arguments(self, parser):
        parser.add_argument("--days", type=int, default=90)
        parser.add_argument("--dry-run", action="store_true")

    def handle(self, *args, days, dry_run, **options):
        if days < 1:
            raise CommandError("--days must be at least 1.")
        cutoff = timezone.now() - timedelta(days=days)
        stale = Thread.objects.filter(locked=False, pinned=False, bumped_at__lt=cutoff)
        count = 0
        for thread in stale.order_by("bumped_at"):
            self.stdout.write(thread.title)
            count += 1
            if not dry_run:
                thread.locked = True
                thread.save(update_fields=["locked"])
        self.stdout.write(f"{'Would lock' if dry_run else 'Locked'} {count}.")
