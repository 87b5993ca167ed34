from datetime import timedelta

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone


class BoardQuerySet(models.QuerySet):
    def readable_by(self, user):
        return self.all() if user.is_staff else self.filter(staff_only=False)


class Board(models.Model):
    name = models.CharField(max_length=60)
    slug = models.SlugField(unique=True)
    description = models.CharField(max_length=200, blank=True)
    staff_only = models.BooleanField(default=False)

    objects = BoardQuerySet.as_manager()

    def __str__(self):
        return self.name

    def get_absolute_url(self):
        return reverse("board", args=[self.slug])


class ThreadQuerySet(models.QuerySet):
    def readable_by(self, user):
        return self.filter(board__in=Board.objects.readable_by(user))


class Thread(models.Model):
    board = models.ForeignKey(Board, models.CASCADE, related_name="threads")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="threads")
    title = models.CharField(max_length=120)
    pinned = models.BooleanField(default=False)
    locked = models.BooleanField(default=False)
    bumped_at = models.DateTimeField(default=timezone.now)
    followers = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="followed_threads", blank=True)

    objects = ThreadQuerySet.as_manager()

    def __str__(self):
        return self.title

    def get_absolute_url(self):
        return reverse("thread", args=[self.pk])

    def accepts_reply_from(self, user):
        return user.is_authenticated and (user.is_staff or not self.locked)


class PostQuerySet(models.QuerySet):
    def live(self):
        return self.filter(removed=False)

    def readable_by(self, user):
        return self.live().filter(thread__board__in=Board.objects.readable_by(user))


class Post(models.Model):
    thread = models.ForeignKey(Thread, models.CASCADE, related_name="posts")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="posts")
    body = models.TextField(max_length=5000)
    created_at = models.DateTimeField(default=timezone.now)
    edited_at = models.DateTimeField(null=True, blank=True)
    removed = models.BooleanField(default=False)
    likes = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="liked_posts", blank=True)

    objects = PostQuerySet.as_manager()

    def get_absolute_url(self):
        earlier = self.thread.posts.live().filter(pk__lt=self.pk).count()
        page = earlier // settings.POSTS_PER_PAGE + 1
        return f"{self.thread.get_absolute_url()}?page={page}#post-{self.pk}"

    @property
    def author_name(self):
        return self.author.username if self.author else "former member"

    def editable_by(self, user):
        if user.is_staff:
            return True
        if not user.is_authenticated or self.author_id != user.pk or self.thread.locked:
            return False
        return timezone.now() - self.created_at <= timedelta(minutes=settings.EDIT_WINDOW_MINUTES)
