"""The rules for booking, moving, cancelling and completing appointments."""

from django.db import transaction
from django.utils import timezone

from . import notifications, pricing, slots
from .models import Appointment


class BookingError(Exception):
    """A request that the clinic's rules refuse. The message is shown to the user."""


def busy_times(vet, day, ignore=None):
    appointments = vet.appointments.filter(starts_at__date=day).exclude(
        status=Appointment.Status.CANCELLED
    )
    if ignore is not None:
        appointments = appointments.exclude(pk=ignore.pk)
    return [(each.starts_at, each.ends_at) for each in appointments]


def is_working(vet, day):
    return vet.active and not vet.days_off.filter(day=day).exists()


def available_starts(vet, day, kind):
    if not is_working(vet, day):
        return []
    now = timezone.now()
    starts = slots.free_starts(day, slots.DURATIONS[kind], busy_times(vet, day))
    return [start for start in starts if start > now]


def check_time(vet, start, end, ignore=None):
    day = timezone.localdate(start)
    if start <= timezone.now():
        raise BookingError("That time has passed.")
    if not slots.within_hours(start, end):
        raise BookingError("The clinic is closed at that time.")
    if not is_working(vet, day):
        raise BookingError("The vet is not working that day.")
    if slots.clashes(start, end, busy_times(vet, day, ignore)):
        raise BookingError("That time is taken.")


def require_booked(appointment):
    if appointment.status != Appointment.Status.BOOKED:
        raise BookingError(f"The appointment is already {appointment.status}.")


def book(pet, vet, kind, starts_at):
    ends_at = starts_at + slots.DURATIONS[kind]
    with transaction.atomic():
        check_time(vet, starts_at, ends_at)
        appointment = Appointment.objects.create(
            pet=pet, vet=vet, kind=kind, starts_at=starts_at, ends_at=ends_at
        )
    notifications.notify(pet.owner, notifications.confirmation_text(appointment))
    return appointment


def reschedule(appointment, starts_at):
    require_booked(appointment)
    ends_at = starts_at + slots.DURATIONS[appointment.kind]
    with transaction.atomic():
        check_time(appointment.vet, starts_at, ends_at, ignore=appointment)
        appointment.starts_at = starts_at
        appointment.ends_at = ends_at
        appointment.reminded_at = None
        appointment.save()
    notifications.notify(appointment.pet.owner, notifications.confirmation_text(appointment))


def cancel(appointment, by_staff=False):
    require_booked(appointment)
    appointment.status = Appointment.Status.CANCELLED
    if not by_staff:
        appointment.fee_pence = pricing.cancellation_fee(appointment.starts_at, timezone.now())
    appointment.save()
    notifications.notify(appointment.pet.owner, notifications.cancellation_text(appointment))


@transaction.atomic
def complete(appointment, fee_pence=None):
    """Close a visit. Staff may give a fee to charge in place of the usual one."""
    require_booked(appointment)
    pet = appointment.pet
    if fee_pence is None:
        fee_pence = pricing.visit_fee(appointment.kind, pet.owner.discount_percent)
    appointment.status = Appointment.Status.COMPLETED
    appointment.fee_pence = fee_pence
    appointment.save()
    if appointment.kind == Appointment.Kind.VACCINATION:
        pet.vaccinated_on = timezone.localdate(appointment.starts_at)
        pet.save()
