from django.urls import path

from . import views

urlpatterns = [
    path("", views.IndexView.as_view(), name="index"),
    path("signup/", views.SignUpView.as_view(), name="signup"),
    path("search/", views.SearchView.as_view(), name="search"),
    path("members/<str:username>/", views.MemberView.as_view(), name="member"),
    path("boards/<slug:slug>/", views.BoardView.as_view(), name="board"),
    path("boards/<slug:slug>/new/", views.NewThreadView.as_view(), name="new-thread"),
    path("threads/<int:pk>/", views.ThreadView.as_view(), name="thread"),
    path("threads/<int:pk>/reply/", views.ReplyView.as_view(), name="reply"),
    path("threads/<int:pk>/follow/", views.FollowView.as_view(), name="follow"),
    path("threads/<int:pk>/lock/", views.LockView.as_view(), name="lock"),
    path("posts/<int:pk>/edit/", views.EditPostView.as_view(), name="edit-post"),
    path("posts/<int:pk>/like/", views.LikeView.as_view(), name="like"),
    path("posts/<int:pk>/remove/", views.RemovePostView.as_view(), name="remove-post"),
]
