from datetime import date


def test_hand_over(clerk, make_rental):
    rental = make_rental("2025-03-10", "2025-03-12")
    assert clerk.post(f"/desk/rentals/{rental.id}/out").json["status"] == "out"


def test_customers_cannot_use_the_desk(client):
    assert client.get("/desk/overdue").status_code == 403


def test_late_return(clerk, make_rental, outbox):
    rental = make_rental("2025-03-06", "2025-03-08", status="out")
    assert clerk.post(f"/desk/rentals/{rental.id}/return").json["fee_cents"] == 3000
    assert "$60.00" in outbox()[0].body


def test_overdue_list(clerk, make_rental):
    make_rental("2025-03-05", "2025-03-07", status="out")
    make_rental("2025-03-08", "2025-03-10", status="out")
    assert [(row["customer"], row["last"]) for row in clerk.get("/desk/overdue").json] == [("Nadia", "2025-03-07")]


def test_takings(clerk, make_rental):
    make_rental("2025-03-01", "2025-03-03", status="returned", closed_on=date(2025, 3, 4), fee_cents=1500)
    report = clerk.get("/desk/takings?first=2025-03-01&last=2025-03-31").json
    assert report["by_category"] == {"power": 4500}
    assert report["returns"] == 1
