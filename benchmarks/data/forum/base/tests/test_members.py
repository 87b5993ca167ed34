from boards import reputation

FORM = {"username": "carol", "email": "carol@example.com", "password1": "green fingers", "password2": "green fingers"}


def test_sign_up(client, db):
    assert "carol" in client.post("/signup/", FORM, follow=True).text


def test_one_account_per_address(client, alice):
    assert "already has an account" in client.post("/signup/", FORM | {"email": "ALICE@example.com"}).text


def test_profile(client, post, bob):
    post.likes.add(bob)
    assert "Newcomer, 6 points" in client.get("/members/alice/").text


def test_ranks():
    assert [reputation.rank(score) for score in (0, 10, 75, 500)] == ["Newcomer", "Member", "Regular", "Veteran"]
