from boards import services


def test_followers_hear_of_replies(thread, alice, bob, mailoutbox):
    thread.followers.add(alice, bob)
    services.add_reply(thread, bob, "Water evenly.")
    assert [mail.to for mail in mailoutbox] == [["alice@example.com"]]
    assert mailoutbox[0].subject == "[Gardening] Growing tomatoes"


def test_mentioned_members_hear(thread, alice, bob, mailoutbox):
    services.add_reply(thread, alice, "Any ideas, @bob?")
    assert [mail.to for mail in mailoutbox] == [["bob@example.com"]]


def test_follow(as_user, bob, thread):
    assert "Unfollow" in as_user(bob).post(f"/threads/{thread.pk}/follow/", follow=True).text
