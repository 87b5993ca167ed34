import pytest

from verifybot_hook import Config
from verifybot_hook.changes import staged

DJANGO = "from django.db import models\n\nclass Book(Base):\n    title = models.CharField(max_length=20)\n"
ALCHEMY = (
    "class Book(Base):\n    title: Mapped[str] = mapped_column()\n    shelf: Mapped[Shelf] = relationship()\n"
)
SQLMODEL = "class Named(SQLModel):\n    name: str\n\nclass Book(Named, table=True):\n    id: int\n"
TOTAL = "def total(items, tax=0):\n    return 0\n"
CASES = {
    "a parameter": (TOTAL, TOTAL.replace("tax=0", "tax"), [("total", "(items, tax=0)", "(items, tax)")]),
    "async": (TOTAL, f"async {TOTAL}", [("total", "(items, tax=0)", "async (items, tax=0)")]),
    "a removed function": (TOTAL, "", [("total", "(items, tax=0)", None)]),
    "a new method": ("", "class A:\n    def b(self): ...\n", [("A.b", None, "(self)")]),
    "annotations": (TOTAL, TOTAL.replace("items,", "items: list,").replace("):", ") -> int:"), []),
    "a private parameter": (TOTAL, TOTAL.replace("=0", "=0, _seen=None"), []),
    "a private function": ("", TOTAL.replace("total", "_total"), []),
    "handlers": ("", f"@app.get('/')\n{TOTAL}\ndef view(request): ...\n", []),
    "a Django field": (
        DJANGO,
        DJANGO.replace("20", "10"),
        [("Book.title", "CharField(max_length=20)", "CharField(max_length=10)")],
    ),
    "a help text": (DJANGO, DJANGO.replace("20", "20, help_text='Short.'"), []),
    "a form's field": ("", "class Search(forms.Form):\n    words = forms.CharField()\n", []),
    "a mapped column": ("", ALCHEMY, [("Book.title", None, "Mapped[str] = mapped_column()")]),
    "an inherited column": (SQLMODEL, SQLMODEL.replace(": str", ": int"), [("Named.name", "str", "int")]),
    "a schema": ("", "class Reply(SQLModel):\n    text: str\n", []),
    "a syntax error": (TOTAL, "def total(:\n", []),
}


def changes_in(repo):
    return [(found.name, found.before, found.now) for found in staged(repo.root, Config()).interface()]


@pytest.mark.parametrize(("old", "new", "expected"), CASES.values(), ids=CASES)
def test_what_is_listed(repo, old, new, expected):
    repo.commit({"m.py": old})
    repo.stage({"m.py": new})
    assert changes_in(repo) == expected


def test_a_moved_function_and_a_test_s_helper_are_left_out(repo):
    repo.commit({"m.py": TOTAL})
    repo.stage({"m.py": "from n import total\n", "n.py": TOTAL, "tests/kit.py": "def helper(): ...\n"})
    assert changes_in(repo) == []
