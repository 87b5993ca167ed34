from datetime import timedelta


def test_index_hides_staff_boards(client, thread, staff_board):
    page = client.get("/").text
    assert "Gardening" in page and "1 thread" in page
    assert "Back office" not in page


def test_pinned_then_latest(client, make_thread):
    make_thread("Older", age=timedelta(days=2))
    make_thread("Newer", age=timedelta(days=1))
    make_thread("Rules", age=timedelta(days=9), pinned=True)
    threads = client.get("/boards/gardening/").context["threads"]
    assert [thread.title for thread in threads] == ["Rules", "Newer", "Older"]


def test_thread_shows_live_posts(client, thread, bob):
    thread.posts.create(author=bob, body="Buy my pills", removed=True)
    page = client.get(thread.get_absolute_url()).text
    assert "Mine keep splitting." in page
    assert "pills" not in page


def test_staff_threads_are_for_staff(as_user, bob, moderator, make_thread, staff_board):
    url = make_thread(board=staff_board, author=moderator).get_absolute_url()
    assert as_user(bob).get(url).status_code == 404
    assert as_user(moderator).get(url).status_code == 200


def test_long_threads_have_pages(client, thread, bob):
    for number in range(12):
        thread.posts.create(author=bob, body=f"Reply {number}")
    assert len(client.get(thread.get_absolute_url() + "?page=2").context["posts"]) == 3


def test_search_needs_every_word(client, make_thread):
    make_thread("Growing tomatoes", "They keep splitting.")
    make_thread("Growing beans", "No flowers yet.")
    posts = client.get("/search/?q=growing+splitting").context["posts"]
    assert [post.thread.title for post in posts] == ["Growing tomatoes"]


def test_empty_search(client, thread):
    assert "Nothing found." in client.get("/search/").text
