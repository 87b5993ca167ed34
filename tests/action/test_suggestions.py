from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from verifybot_hook.action.suggestions import suggestions_for

lines = st.lists(st.sampled_from(["a = 1", "    b()", "", "'```'", "c"]), min_size=1, max_size=6)


def suggested(old, new, at_head=None):
    versions = {"HEAD": old, "head": at_head or old}
    checkout = SimpleNamespace(
        lines=lambda _, commit: versions[commit], line_map=lambda *_: lambda line: line
    )
    tree = SimpleNamespace(text=lambda _: "\n".join([*old, ""]))
    return suggestions_for({"m.py": "\n".join([*new, ""])}, tree, checkout, "head")


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(lines, lines)
def test_committing_every_suggestion_gives_the_repair(old, new):
    result, suggestions = list(old), suggested(old, new)
    for suggestion in reversed(suggestions):
        result[suggestion["first_line"] - 1 : suggestion["last_line"]] = suggestion["body"].split("\n")[1:-2]
    assert result == (new if suggestions else old)


def test_an_added_line_takes_its_neighbour_along():
    assert [found["body"] for found in suggested(["a", "c"], ["a", "b", "c"])] == [
        "```suggestion\na\nb\n```\n"
    ]


def test_nothing_is_suggested_that_the_head_lacks_or_that_would_be_escaped():
    assert suggested(["a"], ["b"])
    assert not suggested(["a"], ["b"], at_head=["other"])
    assert not suggested(["a"], ["'##[error]'"])
