from datetime import timedelta

from django.core.management.base import BaseCommand
from django.utils import timezone

from booking import notifications
from booking.models import Appointment


class Command(BaseCommand):
    help = "Text the owners whose appointments are coming up."

    def add_arguments(self, parser):
        parser.add_argument("--dry-run", action="store_true", help="print the texts, send none")

    def handle(self, *args, **options):
        now = timezone.now()
        due = Appointment.objects.select_related("pet__owner", "vet").filter(
            status=Appointment.Status.BOOKED,
            reminded_at__isnull=True,
            starts_at__gt=now,
            starts_at__lte=now + timedelta(hours=24),
        )
        sent = 0
        for appointment in due:
            text = notifications.reminder_text(appointment)
            if options["dry_run"]:
                self.stdout.write(text)
            elif notifications.notify(appointment.pet.owner, text):
                appointment.reminded_at = now
                appointment.save(update_fields=["reminded_at"])
                sent += 1
        self.stdout.write(f"Reminders sent: {sent}")
