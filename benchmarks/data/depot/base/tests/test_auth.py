def test_register_logs_in(visitor):
    form = {"email": "pat@example.com", "name": "Pat", "password": "long enough"}
    assert visitor.post("/register", json=form).status_code == 201
    assert visitor.get("/me").json["name"] == "Pat"


def test_address_registers_once(visitor, customer):
    form = {"email": customer.email, "name": "Pat", "password": "long enough"}
    assert visitor.post("/register", json=form).status_code == 409


def test_wrong_password(visitor, customer):
    assert visitor.post("/login", json={"email": customer.email, "password": "guess"}).status_code == 401


def test_suspended_customer_cannot_log_in(visitor, clerk, customer):
    clerk.post(f"/desk/customers/{customer.id}/suspend")
    assert visitor.post("/login", json={"email": customer.email, "password": "open sesame"}).status_code == 403


def test_logout(client):
    client.post("/logout")
    assert client.get("/me").status_code == 401
