from datetime import timedelta


def test_start_thread(as_user, alice, board):
    response = as_user(alice).post("/boards/gardening/new/", {"title": "Slug  trouble", "body": "Help!"})
    thread = board.threads.get()
    assert response.url == thread.get_absolute_url()
    assert thread.title == "Slug trouble"
    assert list(thread.followers.all()) == [alice]


def test_no_shouting(as_user, alice, board):
    response = as_user(alice).post("/boards/gardening/new/", {"title": "SLUG TROUBLE", "body": "Help!"})
    assert "Please do not shout." in response.text


def test_visitors_log_in_to_reply(client, thread):
    assert client.post(f"/threads/{thread.pk}/reply/", {"body": "Hello"}).url.startswith("/login/")


def test_reply_bumps_the_thread(as_user, bob, make_thread):
    thread = make_thread(age=timedelta(days=3))
    as_user(bob).post(f"/threads/{thread.pk}/reply/", {"body": "Water evenly."})
    thread.refresh_from_db()
    assert thread.bumped_at == thread.posts.get(author=bob).created_at


def test_locked_thread_refuses_replies(as_user, bob, make_thread):
    thread = make_thread(locked=True)
    assert as_user(bob).post(f"/threads/{thread.pk}/reply/", {"body": "One more thing"}).status_code == 403


def test_too_many_links(as_user, bob, thread):
    response = as_user(bob).post(f"/threads/{thread.pk}/reply/", {"body": "https://example.com " * 4})
    assert "at most 3 links" in response.text


def test_edit_own_post(as_user, alice, post):
    as_user(alice).post(f"/posts/{post.pk}/edit/", {"body": "Solved."})
    post.refresh_from_db()
    assert post.body == "Solved." and post.edited_at


def test_cannot_edit_another_members_post(as_user, bob, post):
    assert as_user(bob).post(f"/posts/{post.pk}/edit/", {"body": "Mine now"}).status_code == 403


def test_edit_window_closes(as_user, alice, make_thread):
    post = make_thread(age=timedelta(minutes=45)).posts.get()
    assert as_user(alice).get(f"/posts/{post.pk}/edit/").status_code == 403


def test_like_and_unlike(as_user, bob, post):
    client = as_user(bob)
    client.post(f"/posts/{post.pk}/like/")
    assert post.likes.count() == 1
    client.post(f"/posts/{post.pk}/like/")
    assert post.likes.count() == 0
