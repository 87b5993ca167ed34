from django.contrib.auth.models import User

POINTS_PER_POST = 1
POINTS_PER_LIKE = 5


def points(user):
    posts = user.posts.live()
    likes = User.liked_posts.through.objects.filter(post__in=posts).count()
    return posts.count() * POINTS_PER_POST + likes * POINTS_PER_LIKE


def rank(score):
    if score >= 200:
        return "Veteran"
    if score >= 50:
        return "Regular"
    if score >= 10:
        return "Member"
    return "Newcomer"
