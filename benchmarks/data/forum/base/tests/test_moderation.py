from datetime import timedelta

from django.core.management import call_command

from boards.models import Thread


def test_only_moderators_lock(as_user, bob, moderator, thread):
    assert as_user(bob).post(f"/threads/{thread.pk}/lock/").status_code == 403
    as_user(moderator).post(f"/threads/{thread.pk}/lock/")
    thread.refresh_from_db()
    assert thread.locked


def test_remove_reply(as_user, bob, moderator, thread, post):
    spam = thread.posts.create(author=bob, body="Buy my pills")
    as_user(moderator).post(f"/posts/{spam.pk}/remove/")
    assert list(thread.posts.live()) == [post]


def test_lock_stale_threads(make_thread, capsys):
    make_thread("Stale", age=timedelta(days=100))
    make_thread("Rules", age=timedelta(days=100), pinned=True)
    make_thread("Fresh")
    call_command("lock_stale_threads")
    assert Thread.objects.get(locked=True).title == "Stale"
    assert "Locked 1." in capsys.readouterr().out


def test_dry_run_locks_nothing(make_thread):
    make_thread(age=timedelta(days=100))
    call_command("lock_stale_threads", "--dry-run")
    assert not Thread.objects.get().locked
