from datetime import UTC, date, datetime
from unittest import mock

import pytest
from django.contrib.auth.models import User
from rest_framework.test import APIClient

from booking import slots
from booking.models import Appointment, Owner, Pet, Vet


@pytest.fixture(autouse=True)
def clock():
    """It is 08:00 on Monday 8 January 2024."""
    with mock.patch("django.utils.timezone.now") as now:
        now.return_value = datetime(2024, 1, 8, 8, tzinfo=UTC)
        yield now


@pytest.fixture(autouse=True)
def sms_post(settings):
    settings.SMS_URL = "https://sms.invalid/messages"
    with mock.patch("booking.sms.requests.post") as post:
        post.return_value.status_code = 202
        yield post


@pytest.fixture
def owner(db):
    user = User.objects.create_user("first")
    return Owner.objects.create(user=user, name="First Owner", phone="+447700900001")


@pytest.fixture
def pet(owner):
    return owner.pets.create(name="Biscuit", species="dog", born_on=date(2020, 5, 17))


@pytest.fixture
def other_pet(db):
    user = User.objects.create_user("second")
    other = Owner.objects.create(user=user, name="Second Owner", phone="+447700900002")
    return Pet.objects.create(owner=other, name="Pickle", species="cat", born_on=date(2023, 3, 2))


@pytest.fixture
def vet(db):
    return Vet.objects.create(name="Dr Example")


@pytest.fixture
def api(owner):
    client = APIClient()
    client.force_authenticate(owner.user)
    return client


@pytest.fixture
def staff_api(db):
    client = APIClient()
    client.force_authenticate(User.objects.create_user("reception", is_staff=True))
    return client


@pytest.fixture
def make_appointment(pet, vet):
    def make(start="2024-01-10T09:00Z", kind="checkup", pet=pet, **fields):
        starts_at = datetime.fromisoformat(start)
        ends_at = starts_at + slots.DURATIONS[kind]
        return Appointment.objects.create(
            pet=pet, vet=vet, kind=kind, starts_at=starts_at, ends_at=ends_at, **fields
        )

    return make
