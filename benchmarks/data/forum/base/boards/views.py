from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.mixins import LoginRequiredMixin, UserPassesTestMixin
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Count, Q
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.utils.functional import cached_property
from django.views.generic import DetailView, FormView, ListView, UpdateView, View

from . import reputation, services
from .forms import PostForm, SignUpForm, ThreadForm
from .models import Board, Post, Thread


class ModeratorMixin(UserPassesTestMixin):
    def test_func(self):
        return self.request.user.is_staff


class BoardMixin:
    @cached_property
    def board(self):
        return get_object_or_404(Board.objects.readable_by(self.request.user), slug=self.kwargs["slug"])


class ThreadMixin:
    @cached_property
    def thread(self):
        return get_object_or_404(Thread.objects.readable_by(self.request.user), pk=self.kwargs["pk"])


class SignUpView(FormView):
    form_class = SignUpForm
    template_name = "boards/form.html"
    extra_context = {"heading": "Join"}

    def form_valid(self, form):
        login(self.request, form.save())
        return redirect("index")


class IndexView(ListView):
    template_name = "boards/index.html"
    context_object_name = "boards"

    def get_queryset(self):
        boards = Board.objects.readable_by(self.request.user)
        return boards.annotate(thread_count=Count("threads")).order_by("name")


class BoardView(BoardMixin, ListView):
    template_name = "boards/board.html"
    context_object_name = "threads"

    def get_paginate_by(self, queryset):
        return settings.THREADS_PER_PAGE

    def get_queryset(self):
        return (
            self.board.threads.select_related("author")
            .annotate(post_count=Count("posts", filter=Q(posts__removed=False)))
            .order_by("-pinned", "-bumped_at", "-pk")
        )


class ThreadView(ThreadMixin, ListView):
    template_name = "boards/thread.html"
    context_object_name = "posts"

    def get_paginate_by(self, queryset):
        return settings.POSTS_PER_PAGE

    def get_queryset(self):
        posts = self.thread.posts.live().select_related("author")
        return posts.annotate(like_count=Count("likes")).order_by("pk")

    def get_context_data(self, **kwargs):
        user = self.request.user
        return super().get_context_data(
            thread=self.thread,
            form=PostForm() if self.thread.accepts_reply_from(user) else None,
            following=self.thread.followers.filter(pk=user.pk).exists(),
            **kwargs,
        )


class NewThreadView(LoginRequiredMixin, BoardMixin, FormView):
    form_class = ThreadForm
    template_name = "boards/form.html"
    extra_context = {"heading": "New thread"}

    def form_valid(self, form):
        return redirect(services.start_thread(self.board, self.request.user, **form.cleaned_data))


class ReplyView(LoginRequiredMixin, ThreadMixin, FormView):
    form_class = PostForm
    template_name = "boards/form.html"
    extra_context = {"heading": "Reply"}

    def form_valid(self, form):
        if not self.thread.accepts_reply_from(self.request.user):
            raise PermissionDenied("This thread is locked.")
        return redirect(services.add_reply(self.thread, self.request.user, form.cleaned_data["body"]))


class EditPostView(LoginRequiredMixin, UpdateView):
    form_class = PostForm
    template_name = "boards/form.html"
    extra_context = {"heading": "Edit post"}

    def get_object(self, queryset=None):
        post = get_object_or_404(Post.objects.readable_by(self.request.user), pk=self.kwargs["pk"])
        if not post.editable_by(self.request.user):
            raise PermissionDenied("You cannot edit this post.")
        return post

    def form_valid(self, form):
        form.instance.edited_at = timezone.now()
        return super().form_valid(form)


class FollowView(LoginRequiredMixin, ThreadMixin, View):
    def post(self, request, pk):
        services.toggle(self.thread.followers, request.user)
        return redirect(self.thread)


class LikeView(LoginRequiredMixin, View):
    def post(self, request, pk):
        post = get_object_or_404(Post.objects.readable_by(request.user), pk=pk)
        if post.author_id == request.user.pk:
            raise PermissionDenied("You cannot like your own post.")
        services.toggle(post.likes, request.user)
        return redirect(post)


class LockView(ModeratorMixin, ThreadMixin, View):
    def post(self, request, pk):
        self.thread.locked = not self.thread.locked
        self.thread.save(update_fields=["locked"])
        return redirect(self.thread)


class RemovePostView(ModeratorMixin, View):
    def post(self, request, pk):
        post = get_object_or_404(Post.objects.readable_by(request.user), pk=pk)
        services.remove_post(post)
        return redirect(post.thread)


class SearchView(ListView):
    template_name = "boards/search.html"
    context_object_name = "posts"

    def get_queryset(self):
        words = self.request.GET.get("q", "").split()
        if not words:
            return Post.objects.none()
        posts = Post.objects.readable_by(self.request.user)
        for word in words:
            posts = posts.filter(Q(body__icontains=word) | Q(thread__title__icontains=word))
        return posts.select_related("thread", "author").order_by("-pk")[:50]


class MemberView(DetailView):
    template_name = "boards/member.html"
    context_object_name = "member"
    queryset = User.objects.filter(is_active=True)
    slug_field = slug_url_kwarg = "username"

    def get_context_data(self, **kwargs):
        score = reputation.points(self.object)
        posts = self.object.posts.readable_by(self.request.user).select_related("thread")
        return super().get_context_data(
            points=score, rank=reputation.rank(score), posts=posts.order_by("-pk")[:10], **kwargs
        )
