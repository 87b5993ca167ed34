from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from boards.models import Board


@pytest.fixture(autouse=True)
def fast_passwords(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


@pytest.fixture
def make_user(db):
    def make(name, **fields):
        return User.objects.create_user(name, **{"email": f"{name}@example.com"} | fields)

    return make


@pytest.fixture
def alice(make_user):
    return make_user("alice")


@pytest.fixture
def bob(make_user):
    return make_user("bob")


@pytest.fixture
def moderator(make_user):
    return make_user("morgan", is_staff=True)


@pytest.fixture
def as_user():
    def log_in(user):
        client = Client()
        client.force_login(user)
        return client

    return log_in


@pytest.fixture
def board(db):
    return Board.objects.create(name="Gardening", slug="gardening")


@pytest.fixture
def staff_board(db):
    return Board.objects.create(name="Back office", slug="office", staff_only=True)


@pytest.fixture
def make_thread(board, alice):
    def make(title="Growing tomatoes", body="Mine keep splitting.", board=board, author=alice, age=timedelta(), **fields):
        when = timezone.now() - age
        thread = board.threads.create(title=title, author=author, bumped_at=when, **fields)
        thread.posts.create(author=author, body=body, created_at=when)
        return thread

    return make


@pytest.fixture
def thread(make_thread):
    return make_thread()


@pytest.fixture
def post(thread):
    return thread.posts.get()
