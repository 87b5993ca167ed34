"""Data frames and arrays are taken from tests and varied."""

import pytest
from harness_kit import assert_replays, findings, stage_edit

# For each library: the test's input, an expression that doubles it, and its first cell.
LIBRARIES = {
    "pandas": ("DataFrame({'kwh': [1, 3]})", "data.assign(kwh=data['kwh'] * 2)", "data['kwh'].iloc[0]"),
    "polars": ("DataFrame({'kwh': [1, 3]})", "data.with_columns(data['kwh'] * 2)", "data['kwh'][0]"),
    "numpy": ("array([1, 3])", "(data * 2)", "data[0]"),
}
each_library = pytest.mark.parametrize("library", LIBRARIES)


def commit_usage(repo, library):
    made, doubled, first = LIBRARIES[library]
    repo.commit(
        {
            "usage.py": f"""
                def doubled(data):
                    return {doubled}

                def first(data):
                    return int({first}) if len(data) else None
            """,
            "test_usage.py": f"""
                import {library}
                from usage import doubled, first

                def test_doubled():
                    assert len(doubled({library}.{made})) == 2

                def test_first():
                    assert first({library}.{made}) == 1
            """,
        }
    )


@each_library
def test_a_change_that_the_test_misses_is_shown_and_a_rewording_passes(repo, library):
    commit_usage(repo, library)
    stage_edit(repo, "usage.py", "* 2", "* 3")
    stage_edit(repo, "usage.py", "if len(data)", "if len(data) > 0")
    result = repo.check()
    assert result.verdicts == {"doubled": "review", "first": "passed"}, result.output
    assert_replays(repo, findings(result, "changed-result")[0])


@each_library
def test_no_rows_are_tried(repo, library):
    commit_usage(repo, library)
    stage_edit(repo, "usage.py", " if len(data) else None", "")
    result = repo.check()
    finding = findings(result, "crash")[0]
    assert (result.status, finding["before"], finding["rule"]) == (1, "None", "new-crash")
    assert_replays(repo, finding)
