from django.conf import settings
from django.contrib.auth.models import User
from django.core.mail import send_mail
from django.db.models import Q

from . import markup


def recipients(post):
    """Followers and mentioned members who can read the post, apart from its author."""
    users = User.objects.filter(Q(followed_threads=post.thread) | Q(username__in=markup.mentions(post.body)))
    users = users.filter(is_active=True).exclude(email="").exclude(pk=post.author_id)
    if post.thread.board.staff_only:
        users = users.filter(is_staff=True)
    return users.distinct().order_by("username")


def announce(post):
    subject = f"[{post.thread.board}] {post.thread.title}"
    text = f"{post.author_name} wrote:\n\n{markup.excerpt(post.body, 200)}\n\n"
    text += settings.SITE_URL + post.get_absolute_url()
    for user in recipients(post):
        send_mail(subject, text, None, [user.email])
