"""A variation that flips a row's flag is a guess, but some failures cannot come from that."""

from harness_kit import API, assert_replays, findings, stage_edit

GUARD = """    if app.state.session.get(Account, account).is_suspended:
        raise HTTPException(403)
"""
ROWS = "    rows = app.state"


def commit_with_a_flag(repo, before_the_rows):
    repo.commit(API)
    columns = '"account"\n    is_suspended: Mapped[bool] = mapped_column(default=False)\n'
    text = repo.read("app.py").replace('"account"\n', columns + "    reason: Mapped[str | None]\n")
    repo.commit({"app.py": text.replace(ROWS, before_the_rows + ROWS).encode()})


def test_a_guard_that_only_a_flag_brings_into_play_may_not_be_lost(repo):
    commit_with_a_flag(repo, GUARD)
    stage_edit(repo, "app.py", ".is_suspended:", ".is_suspended is None:")
    (finding,) = findings(repo.check(), "lost-guard")
    assert finding["blocking"] and "is_suspended=True" in finding["call"]
    assert_replays(repo, finding)


def test_a_crash_on_a_flag_without_the_column_that_goes_with_it_is_advice(repo):
    commit_with_a_flag(repo, GUARD)
    stage_edit(repo, "app.py", "(403)", "(403, app.state.session.get(Account, account).reason.title())")
    result = repo.check()
    assert result.status == 0 and [finding["rule"] for finding in findings(result, "crash")] == [
        "guessed-input"
    ]
