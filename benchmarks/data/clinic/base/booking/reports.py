"""Figures for staff."""

from django.db.models import Sum

from .models import Appointment, Vet


def workload(first, last):
    """Each vet's completed visits, their fees and days off, from first to last inclusive."""
    rows = []
    for vet in Vet.objects.all():
        visits = vet.appointments.filter(
            status=Appointment.Status.COMPLETED, starts_at__date__range=(first, last)
        )
        rows.append(
            {
                "vet": vet.name,
                "visits": visits.count(),
                "fees_pence": visits.aggregate(total=Sum("fee_pence", default=0))["total"],
                "days_off": vet.days_off.filter(day__range=(first, last)).count(),
            }
        )
    return rows
