from django.db import transaction

from . import notifications


def start_thread(board, author, title, body):
    with transaction.atomic():
        thread = board.threads.create(author=author, title=title)
        post = thread.posts.create(author=author, body=body)
        thread.followers.add(author)
    notifications.announce(post)
    return thread


def add_reply(thread, author, body):
    with transaction.atomic():
        post = thread.posts.create(author=author, body=body)
        thread.bumped_at = post.created_at
        thread.save(update_fields=["bumped_at"])
    notifications.announce(post)
    return post


@transaction.atomic
def remove_post(post):
    """Hide a post. Its thread drops back to the last post left, or is locked if there is none."""
    post.removed = True
    post.save(update_fields=["removed"])
    thread = post.thread
    latest = thread.posts.live().order_by("pk").last()
    if latest:
        thread.bumped_at = latest.created_at
    else:
        thread.locked = True
    thread.save(update_fields=["bumped_at", "locked"])


def toggle(members, user):
    if members.filter(pk=user.pk).exists():
        members.remove(user)
    else:
        members.add(user)
