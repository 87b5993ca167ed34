"""A stored counterexample is tried first. Once its finding is accepted, the search must go on past it."""

FIRST = """\
def first(xs: list[int]) -> int:
    return xs[0] if xs else 0
"""
UNGUARDED = FIRST.replace(" if xs else 0", "")


def accept_the_crash(repo, source):
    repo.commit({"m.py": FIRST})
    repo.stage({"m.py": source})
    [crash] = [each for each in repo.check().functions["first"]["findings"] if each["kind"] == "crash"]
    assert repo.verifybot("accept", crash["id"]).status == 0


def test_it_passes_with_its_changed_line_run(repo):
    accept_the_crash(repo, UNGUARDED)
    function = repo.check().functions["first"]
    assert (function["verdict"], function["changed_lines_run"]) == ("passed", 1)


def test_another_bug_in_the_function_still_blocks(repo):
    endless = "    while len(xs) == 3 and xs[2] == 4711:\n        pass\n    return"
    accept_the_crash(repo, UNGUARDED.replace("    return", endless))
    findings = repo.check().functions["first"]["findings"]
    assert [each["kind"] for each in findings if each["blocking"]] == ["hang"]
