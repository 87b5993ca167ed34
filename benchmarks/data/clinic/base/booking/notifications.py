"""The texts that owners receive."""

import logging

from django.utils import timezone

from . import sms

logger = logging.getLogger(__name__)


def confirmation_text(appointment):
    start = timezone.localtime(appointment.starts_at)
    return f"{appointment.pet} is booked with {appointment.vet} on {start:%a %d %b at %H:%M}."


def reminder_text(appointment):
    start = timezone.localtime(appointment.starts_at)
    return f"Reminder: {appointment.pet} sees {appointment.vet} on {start:%a %d %b at %H:%M}."


def cancellation_text(appointment):
    start = timezone.localtime(appointment.starts_at)
    return f"The visit for {appointment.pet} on {start:%a %d %b at %H:%M} is cancelled."


def notify(owner, text):
    """Text an owner and say whether it went. A provider's failure is only logged."""
    if not owner.wants_texts or not owner.phone:
        return False
    try:
        sms.send(owner.phone, text)
    except sms.SmsError as error:
        logger.warning("Could not text owner %s: %s", owner.pk, error)
        return False
    return True
