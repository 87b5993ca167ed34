def reserve(client, tool, first="2025-03-12", last="2025-03-14"):
    return client.post("/rentals", json={"tool_id": tool.id, "first": first, "last": last})


def test_reserve(client, drill, outbox):
    assert reserve(client, drill).status_code == 201
    assert "Mar 12 to Mar 14 for $30.00" in outbox()[0].body


def test_no_double_booking(client, drill, make_rental):
    make_rental("2025-03-14", "2025-03-16")
    assert reserve(client, drill).status_code == 409


def test_cancelled_rental_frees_the_tool(client, drill, make_rental):
    make_rental("2025-03-12", "2025-03-14", status="cancelled")
    assert reserve(client, drill).status_code == 201


def test_bad_dates(client, drill):
    assert reserve(client, drill, first="2025-03-01").status_code == 400
    assert reserve(client, drill, last="2025-06-01").status_code == 400
    assert reserve(client, drill, last="soon").status_code == 400


def test_open_rental_limit(client, make_tool):
    tool = make_tool("Clamp", stock=10)
    assert [reserve(client, tool).status_code for _ in range(4)] == [201, 201, 201, 409]


def test_rentals_are_private(log_in, make_user, make_rental):
    rental = make_rental("2025-03-12", "2025-03-14")
    other = log_in(make_user("Ravi"))
    assert other.get("/rentals").json == []
    assert other.get(f"/rentals/{rental.id}").status_code == 404


def test_list_is_latest_first(client, make_rental):
    make_rental("2025-03-12", "2025-03-14")
    make_rental("2025-03-20", "2025-03-22")
    assert [row["first"] for row in client.get("/rentals").json] == ["2025-03-20", "2025-03-12"]


def test_extend(client, make_rental):
    rental = make_rental("2025-03-12", "2025-03-14")
    response = client.post(f"/rentals/{rental.id}/extend", json={"last": "2025-03-15"})
    assert response.json["price_cents"] == 4000


def test_early_cancellation_is_free(client, make_rental):
    rental = make_rental("2025-03-20", "2025-03-22")
    assert client.post(f"/rentals/{rental.id}/cancel").json["fee_cents"] == 0


def test_late_cancellation_costs_a_day(client, make_rental):
    rental = make_rental("2025-03-11", "2025-03-13")
    assert client.post(f"/rentals/{rental.id}/cancel").json["fee_cents"] == 1000
