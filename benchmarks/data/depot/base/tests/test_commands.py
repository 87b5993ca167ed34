def chase(app, *args):
    return app.test_cli_runner().invoke(args=["chase-overdue", *args], catch_exceptions=False)


def test_chases_once(app, make_rental, outbox):
    make_rental("2025-03-05", "2025-03-07", status="out")
    assert "1 chased." in chase(app).output
    assert "0 chased." in chase(app).output
    assert [email.subject for email in outbox()] == ["Overdue: Hammer drill"]


def test_dry_run(app, make_rental, outbox):
    make_rental("2025-03-05", "2025-03-07", status="out")
    assert "nadia@example.com" in chase(app, "--dry-run").output
    assert outbox() == []
