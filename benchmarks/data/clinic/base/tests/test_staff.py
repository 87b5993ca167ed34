WORKLOAD = "/api/reports/workload/?first=2024-01-01&last=2024-01-31"


def test_owner_cannot_complete(api, make_appointment):
    assert api.post(f"/api/appointments/{make_appointment().pk}/complete/").status_code == 403


def test_completing_a_vaccination_records_it(staff_api, pet, make_appointment):
    appointment = make_appointment("2024-01-05T10:00Z", "vaccination")
    response = staff_api.post(f"/api/appointments/{appointment.pk}/complete/")
    assert response.json()["fee_pence"] == 5200
    pet.refresh_from_db()
    assert str(pet.vaccinated_on) == "2024-01-05"


def test_staff_set_their_own_fee(staff_api, make_appointment):
    url = f"/api/appointments/{make_appointment().pk}/complete/"
    assert staff_api.post(url, {"fee_pence": 2000}).json()["fee_pence"] == 2000


def test_day_off_has_no_slots(staff_api, vet):
    response = staff_api.post(f"/api/vets/{vet.pk}/days-off/", {"day": "2024-01-10"})
    assert response.status_code == 201
    assert staff_api.get(f"/api/vets/{vet.pk}/slots/?day=2024-01-10").json() == []


def test_owner_cannot_give_days_off(api, vet):
    assert api.post(f"/api/vets/{vet.pk}/days-off/", {"day": "2024-01-10"}).status_code == 403


def test_workload(staff_api, vet, make_appointment):
    make_appointment("2024-01-03T09:00Z", status="completed", fee_pence=3850)
    make_appointment("2024-01-04T09:00Z", status="completed", fee_pence=2000)
    make_appointment("2024-01-05T09:00Z", status="cancelled", fee_pence=1500)
    vet.days_off.create(day="2024-01-02")
    assert staff_api.get(WORKLOAD).json() == [
        {"vet": "Dr Example", "visits": 2, "fees_pence": 5850, "days_off": 1}
    ]


def test_owner_cannot_read_workload(api):
    assert api.get(WORKLOAD).status_code == 403
