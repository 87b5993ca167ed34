def names(response):
    return [tool["name"] for tool in response.json["tools"]]


def test_lists_tools_by_name(visitor, make_tool):
    make_tool("Sander")
    make_tool("Jigsaw")
    make_tool("Old lathe", retired=True)
    assert names(visitor.get("/tools")) == ["Jigsaw", "Sander"]


def test_search_and_category(visitor, drill, make_tool):
    make_tool("Tiller", category="garden")
    assert names(visitor.get("/tools?q=DRILL")) == ["Hammer drill"]
    assert names(visitor.get("/tools?category=garden")) == ["Tiller"]


def test_quote(client, drill):
    response = client.get(f"/tools/{drill.id}/quote?first=2025-03-12&last=2025-03-14")
    assert response.json == {"price_cents": 3000, "free": 1}


def test_only_clerks_add_tools(client, clerk):
    form = {"name": "Ladder", "category": "Access", "daily_cents": 600}
    assert client.post("/tools", json=form).status_code == 403
    assert clerk.post("/tools", json=form).json["category"] == "access"


def test_change_rate(clerk, drill):
    assert clerk.patch(f"/tools/{drill.id}", json={"daily_cents": 1200}).json["daily_cents"] == 1200


def test_retire(clerk, drill):
    clerk.delete(f"/tools/{drill.id}")
    assert clerk.get(f"/tools/{drill.id}").status_code == 404
