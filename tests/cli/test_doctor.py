"""`doctor` says ok only where git will run the hooks, and the project's tests run."""

import time

import pytest
from harness_kit import DISCOUNT, TEST

from verifybot_hook import adoption
from verifybot_hook.adoption.diagnosis import diagnose

STAGES = ("pre-commit", "commit-msg", "post-commit", "pre-merge-commit", "post-merge", "pre-push")


def diagnosis(repo, topic):
    """The state, and the fact with its cure."""
    lines = repo.verifybot("doctor").stdout.replace("\n" + " " * 21, " ").splitlines()
    return next((line[:8].strip(), line[21:]) for line in lines if line[8:21].strip() == topic)


def test_each_configured_hook_must_be_installed(repo):
    repo.verifybot("init")
    repo.run("pre-commit", "install")
    state, said = diagnosis(repo, "hook")
    assert state == "problem" and "verifybot-commit-msg and" in said and "verifybot init --install" in said
    repo.run("pre-commit", "install", "-t", "commit-msg", "-t", "post-commit")
    state, said = diagnosis(repo, "hook")
    assert state == "note" and "not pre-merge-commit, pre-push" in said
    repo.run("pre-commit", "install", *(f"-t{stage}" for stage in STAGES))
    assert diagnosis(repo, "hook")[0] == "ok"


@pytest.mark.parametrize("folder", ["hooks", ".husky/_"])
def test_hooks_in_another_folder_count_only_if_they_run_pre_commit(repo, folder):
    repo.verifybot("init")
    repo.git("config", "core.hooksPath", folder)
    for stage in STAGES:
        repo.write({f"{folder}/{stage}": "#!/bin/sh\n# Not pre-commit run, but:\nnpx lint-staged\n"})
        (repo.root / folder / stage).chmod(0o755)
    state, said = diagnosis(repo, "hook")
    assert state == "problem" and f"core.hooksPath is {folder}" in said
    scripts = folder.removesuffix("/_")
    repo.write({f"{scripts}/{stage}": "#!/bin/sh\npre-commit run\n" for stage in STAGES})
    assert diagnosis(repo, "hook")[0] == "ok"


@pytest.mark.parametrize(
    ("start", "state", "words"),
    [
        ("", "ok", "1 of the 1 that were tried pass in confinement, with pytest"),
        ("import os\nos.environ['APP_KEY']\n", "problem", "test_m.py needs the environment variable APP_KEY"),
        ("import absent_package\n", "problem", "needs the package absent_package"),
    ],
)
def test_it_says_whether_the_tests_run_in_confinement_and_why_not(repo, start, state, words):
    repo.commit({"m.py": DISCOUNT, "test_m.py": start + TEST})
    found, said = diagnosis(repo, "tests")
    assert found == state and words in said, said


@pytest.mark.parametrize(("budget", "state"), [("2", "note"), ("60", "ok")])
def test_it_says_how_long_the_tests_take_to_start(repo, budget, state):
    repo.commit({"m.py": DISCOUNT, "test_m.py": "import time\ntime.sleep(1)\n" + TEST})
    start_up = dict(diagnose(repo.root, {"budget": budget}))["start-up"]
    assert start_up.state == state and float(start_up.fact.split()[0]) >= 1
    assert ("verifybot warm" in start_up.cure) == (state == "note")


@pytest.mark.parametrize("slow_file", ["conftest.py", "test_m.py"])
def test_it_does_not_wait_for_a_project_that_is_slow_to_start(repo, monkeypatch, slow_file):
    repo.commit({"m.py": DISCOUNT, "test_m.py": TEST} | {slow_file: "import time\ntime.sleep(90)\n" + TEST})
    monkeypatch.setattr(adoption.diagnosis, "SECONDS", 3.0)
    began = time.monotonic()
    found = dict(diagnose(repo.root, {}))
    assert time.monotonic() - began < 15
    assert found["tests"].state == "note" and "not known" in found["tests"].fact
    assert "did not start within 3 s" in found["start-up"].fact
