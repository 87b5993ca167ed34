def test_owner_lists_own_pets(api, pet, other_pet):
    pets = api.get("/api/pets/").json()
    assert [(each["name"], each["age"]) for each in pets] == [("Biscuit", "3 years")]


def test_staff_list_all_pets(staff_api, pet, other_pet):
    assert len(staff_api.get("/api/pets/").json()) == 2


def test_other_owners_pet_is_hidden(api, other_pet):
    assert api.get(f"/api/pets/{other_pet.pk}/").status_code == 404


def test_owner_adds_a_pet(api, owner):
    body = {"name": "Clover", "species": "rabbit", "born_on": "2023-06-01"}
    assert api.post("/api/pets/", body).status_code == 201
    assert owner.pets.get().name == "Clover"


def test_birth_in_the_future_is_refused(api):
    body = {"name": "Clover", "species": "rabbit", "born_on": "2024-06-01"}
    assert api.post("/api/pets/", body).status_code == 400


def test_owner_edits_a_pet(api, pet):
    body = {"name": "Bickie", "species": "dog", "born_on": "2020-05-17"}
    assert api.put(f"/api/pets/{pet.pk}/", body).json()["name"] == "Bickie"
