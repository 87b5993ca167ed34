"""The macOS path, on Linux. A stand-in for the sandbox library records each profile, and enforces none."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness_kit import BROKEN, DISCOUNT, TEST, findings

from verifybot_hook import Config
from verifybot_hook.changes import staged
from verifybot_hook.execution import preloading, process, sandbox

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="emulates macOS on Linux")
LIBRARY = r"""
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

int sandbox_init_with_parameters(const char *rules, uint64_t flags, const char **parameters, char **error) {
    char name[4096];
    snprintf(name, sizeof name, "%s/%d-%d.profile", FOLDER, getppid(), getpid());
    FILE *log = fopen(name, "w");
    fputs(rules, log);
    for (; *parameters; parameters += 2) fprintf(log, "\n%s=%s", parameters[0], parameters[1]);
    fclose(log);
    return flags || !error || access(FOLDER "/refuses", F_OK) == 0 ? -1 : 0;
}
"""
NETSTAT = """#!/bin/sh
echo 'tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN'
echo 'tcp6       0      0  ::1.6379               *.*                    LISTEN'
echo 'tcp4       0      0  192.0.2.7.50112        192.0.2.9.443          ESTABLISHED'
"""
SURROUNDINGS = """
import os

def test_surroundings():
    assert discount(50) == 10
    assert "/opt/homebrew/bin" in os.environ["PATH"].split(":")
    assert os.environ["PGGSSENCMODE"] == "disable"
    assert os.environ["DYLD_FALLBACK_LIBRARY_PATH"] == "/opt/lib"
"""


@pytest.fixture
def macos(repo, tmp_path):
    compiler = shutil.which("cc") or pytest.skip("needs a C compiler")
    library, netstat = tmp_path / "libsandbox.so", tmp_path / "netstat"
    flags = ["-shared", "-fPIC", f'-DFOLDER="{tmp_path}"', "-xc", "-"]
    subprocess.run([compiler, *flags, "-o", library], input=LIBRARY, text=True, check=True)
    netstat.write_text(NETSTAT)
    netstat.chmod(0o755)

    def run(*arguments):
        command = [sys.executable, Path(__file__).with_name("as_on_macos.py"), library, netstat]
        return repo.run(*command, *arguments, env={"DYLD_FALLBACK_LIBRARY_PATH": "/opt/lib"})

    def check(*arguments):
        return run("check", "--format", "json", "--budget", "29", *arguments)

    def profiles():
        return {file.stem: file.read_text() for file in tmp_path.glob("*.profile")}

    return SimpleNamespace(run=run, check=check, profiles=profiles, refuse=(tmp_path / "refuses").touch)


@pytest.mark.tools
def test_workers_share_one_start_up_and_each_confines_itself(repo, macos):
    repo.commit({"m.py": DISCOUNT, "test_m.py": f"from m import discount\n{SURROUNDINGS}"})
    repo.stage({"m.py": BROKEN})
    repo.write({".env": "KEY=private-value\n"})
    result = macos.check()
    assert result.status == 1 and findings(result, "broken-test"), result.output
    assert "audit hook only" not in json.dumps(result.json["notices"])
    profiles = macos.profiles()
    parents = [name.partition("-")[0] for name in profiles]
    assert len(set(parents)) < len(parents)
    assert all("(deny network* " in text and f"={repo.root}/.env" in text for text in profiles.values())


@pytest.mark.tools
def test_only_the_project_s_own_tests_reach_a_named_service(repo, macos, tmp_path):
    repo.commit({"m.py": DISCOUNT, "test_m.py": TEST})
    repo.stage({"m.py": BROKEN})
    macos.check("--allow-connect", "5432", "--allow-connect", tmp_path / "db.socket")
    rule = '({} network-outbound (remote ip "localhost:{}"))'.format
    of_tests = [text for text in macos.profiles().values() if rule("allow", 5432) in text]
    assert of_tests and len(of_tests) < len(macos.profiles())
    for text in of_tests:
        assert text.index(rule("deny", 5432)) < text.index(rule("allow", 5432))
        assert rule("deny", 6379) in text and rule("allow", 6379) not in text and "50112" not in text
        assert all(path in text for path in ("/db.socket", "/mDNSResponder", "/dev/fd", "/dev/ptmx"))
    assert not any("db.socket" in text for text in macos.profiles().values() if text not in of_tests)


@pytest.mark.tools
def test_a_refused_sandbox_is_reported(repo, macos):
    repo.commit({"m.py": DISCOUNT, "test_m.py": TEST})
    repo.stage({"m.py": BROKEN})
    assert "Seatbelt and an audit hook" in macos.run("doctor").stdout
    macos.refuse()
    assert "audit hook only" in macos.run("doctor").stdout
    assert "audit hook only" in json.dumps(macos.check().json["notices"])


@pytest.mark.parametrize(("platform", "shared"), [("linux", ["numpy", "flask"]), ("darwin", ["flask"])])
def test_what_starts_apple_s_frameworks_is_not_imported_before_a_fork(repo, monkeypatch, platform, shared):
    repo.commit({"m.py": "import numpy\nimport flask\n"})
    tree = staged(repo.root, Config()).new
    monkeypatch.setattr(preloading, "sys", SimpleNamespace(platform=platform))
    assert preloading.preload_for(tree, ["m.py"], with_pytest=False).modules == shared


def test_the_scratch_folder_leaves_room_for_a_socket_s_name(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "/var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T")
    with sandbox.Sandbox(tmp_path) as scratch, scratch._working() as folder:
        name = f"/private{folder}/worker-0001/home/tmp/pymp-12345678/listener-12345678"
    assert len(os.fsencode(name)) < 104


def test_a_worker_never_asks_the_system_for_proxies():
    """urllib asks only where the environment names none."""
    script = "import urllib.request; print(bool(urllib.request.getproxies_environment()))"
    answers = [
        subprocess.check_output([sys.executable, "-c", script], env=variables, text=True)
        for variables in ({}, process.FORK_SAFETY)
    ]
    assert answers == ["False\n", "True\n"]
