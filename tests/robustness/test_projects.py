"""Layouts, environments and files as people have them. Each has a bug that only the right code can show."""

import os
import shutil
import sys

import pytest
from robustness_kit import double

tools = pytest.mark.tools
# How editors save these files.
SAVED = {
    "windows.py": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "tabs_and_form_feeds.py": lambda text: text.replace("    ", "\t").replace("def ", "\x0c\ndef ").encode(),
    "coding_line_and_stray_spaces.py": lambda text: (
        f"# -*- coding: latin-1 -*-\n{text}".replace("\n", "  \n").rstrip().encode("latin-1")
    ),
}


def stage_a_bug_and_a_harmless_edit(repo, files):
    """Each file is given as the lines that it starts with, which must define TWO."""

    def version(right, wrong):
        functions = double(right, "right") + double(wrong, "wrong")
        return {path: SAVED.get(path, str)(f"{start}\n{functions}") for path, start in files.items()}

    repo.commit(version("x * TWO", "x * TWO"))
    repo.stage(version("TWO * x", "x * TWO + 1"))


def assert_both_are_seen(result, paths):
    verdicts = {(f["path"], f["qualname"]): f["verdict"] for f in result.json["functions"]}
    expected = {(path, "right"): "passed" for path in paths} | {(path, "wrong"): "failed" for path in paths}
    assert verdicts == expected, result.output
    findings = [finding for f in result.json["functions"] for finding in f["findings"] if finding["blocking"]]
    assert {finding["kind"] for finding in findings} == {"example"}


def site_packages(prefix):
    return next(prefix.glob("lib/python3.*/site-packages"))


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name}")


def test_layouts(repo):
    two = "TWO = 2"
    repo.commit(
        {
            **dict.fromkeys(["flat/two.py", "src/boxed/two.py", "space/two.py", "scripts/neighbour.py"], two),
            **dict.fromkeys(["flat/__init__.py", "src/boxed/__init__.py", "libs/a/pyproject.toml"], ""),
            **dict.fromkeys(["libs/b/pyproject.toml", "libs/a/src/app/__init__.py", "built/__init__.py"], ""),
            "libs/a/src/app/two.py": two,
            "libs/b/app/__init__.py": "ONE = 1",
            ".gitignore": "_version.py\n*.dat\n",
        }
    )
    repo.write({"built/_version.py": two, "built/two.dat": "2"})
    files = {
        "flat/m.py": "from .two import TWO",
        "src/boxed/m.py": "from boxed.two import TWO",
        "space/m.py": "from space.two import TWO",
        "libs/a/src/app/m.py": "from app.two import TWO",
        "libs/b/app/m.py": "from app import ONE; TWO = ONE + 1",
        "scripts/no_main_guard.py": "from neighbour import TWO; print('Working...', TWO)",
        "built/version.py": "from ._version import TWO",
        "built/data.py": "import pathlib; TWO = int((pathlib.Path(__file__).parent / 'two.dat').read_text())",
        "bin/make-report.py": two,
        "relative_data.py": "TWO = int(open('built/two.dat').read())",
        "temporary.py": "import tempfile; tempfile.TemporaryFile().write(b'x'); TWO = 2",
    }
    stage_a_bug_and_a_harmless_edit(repo, files)
    assert_both_are_seen(repo.check(), files)


def test_a_slow_import(repo):
    stage_a_bug_and_a_harmless_edit(repo, {"slow.py": "import time; time.sleep(2.5); TWO = 2"})
    assert_both_are_seen(repo.check(), ["slow.py"])


def test_a_project_whose_names_clash_with_ours(repo):
    clashing = ("git", "groq", "dotenv", "hypothesis", "verifybot_hook", "worker", "random", "token")
    repo.commit({f"{name}.py": "TWO = 2" for name in clashing})
    files = {"statistics.py": "".join(f"from {name} import TWO\n" for name in clashing)}
    stage_a_bug_and_a_harmless_edit(repo, files)
    assert_both_are_seen(repo.check(), files)


def test_source_as_people_save_it(repo):
    stage_a_bug_and_a_harmless_edit(repo, dict.fromkeys(SAVED, "TWO = len('éa')"))
    assert_both_are_seen(repo.check(), SAVED)


def test_code_that_cannot_run_is_unverified_with_the_cause(repo):
    repo.stage(
        {
            "powershell.py": double("2 * x").encode("utf-16"),
            "syntax.py": "def double(:",
            "needs.py": "import no_such_package\n" + double("2 * x"),
            "script.py": "import sys; sys.exit('usage: script FILE')\n" + double("2 * x"),
        }
    )
    result = repo.check()
    reasons = {f["path"]: f["reason"] for f in result.json["functions"] if f["verdict"] == "unverified"}
    causes = {"powershell": "UTF-16", "syntax": "syntax error", "needs": "no_such_package", "script": "usage"}
    assert result.status == 0
    for name, cause in causes.items():
        assert cause in reasons[f"{name}.py"]


def depend_on_the_environment(repo, prefix, extra=""):
    (site_packages(prefix) / "installed.py").write_text("TWO = 2")
    stage_a_bug_and_a_harmless_edit(repo, {"m.py": f"from installed import TWO\n{extra}"})


@pytest.mark.parametrize(("place", "verdict"), [("../elsewhere", "passed"), ("supplied", "unverified")])
def test_a_venv_file_names_an_environment_only_outside_the_repository(repo, place, verdict):
    repo.run(sys.executable, "-m", "venv", "--without-pip", place)
    repo.write({".venv": f"{place}\r\n".encode()})
    depend_on_the_environment(repo, repo.root / place)
    assert repo.check().functions["right"]["verdict"] == verdict


@pytest.mark.parametrize("activated", [False, True])
def test_a_virtual_environment(repo, tmp_path, activated):
    prefix = tmp_path / "elsewhere" if activated else repo.root / ".venv"
    repo.run(sys.executable, "-m", "venv", "--without-pip", prefix)
    depend_on_the_environment(repo, prefix)
    env = {"VIRTUAL_ENV": str(prefix), "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    assert_both_are_seen(repo.check(env=env if activated else {}), ["m.py"])


def assert_an_editable_install_serves_each_side(repo):
    """The working tree has the old constant, so only the staged one can fail `double`."""
    repo.commit(
        {"odd/place/rates/__init__.py": "TWO = 2", "m.py": "import rates\n" + double("x * rates.TWO")}
    )
    repo.stage({"odd/place/rates/__init__.py": "TWO = 3", "m.py": "import rates\n" + double("rates.TWO * x")})
    repo.write({"odd/place/rates/__init__.py": "TWO = 2"})
    assert repo.check().verdicts["double"] == "failed"


def test_an_editable_install_by_path(repo):
    repo.run(sys.executable, "-m", "venv", "--without-pip", ".venv")
    (site_packages(repo.root / ".venv") / "rates.pth").write_text(str(repo.root / "odd/place"))
    assert_an_editable_install_serves_each_side(repo)


@tools
def test_an_editable_install_by_finder_in_a_uv_environment(repo):
    setup = """
        from setuptools import setup
        setup(name="rates", packages=["rates"], package_dir={"rates": "odd/place/rates"})
    """
    repo.write({"setup.py": setup, "odd/place/rates/__init__.py": ""})
    assert repo.run(program("uv"), "venv", "--python", sys.executable).status == 0
    assert repo.run("uv", "pip", "install", "--python", ".venv", "--editable", ".").status == 0
    assert list(site_packages(repo.root / ".venv").glob("__editable__*finder.py"))
    assert_an_editable_install_serves_each_side(repo)


@tools
def test_a_poetry_environment(repo):
    repo.write({"pyproject.toml": '[project]\nname = "My_App"\nversion = "1"\nrequires-python = ">=3.10"'})
    assert repo.run(program("poetry"), "lock").status == 0
    prefix = repo.root / repo.run("poetry", "env", "info", "--path").stdout.strip()
    assert not prefix.is_relative_to(repo.root)
    depend_on_the_environment(repo, prefix)
    assert_both_are_seen(repo.check(), ["m.py"])


@tools
@pytest.mark.parametrize(
    ("tool", "create", "locate"),
    [
        ("hatch", "env create", "env find"),
        ("pipenv", "--python PYTHON", "--venv"),
        ("pdm", "use --venv outside", "venv --path outside"),
        ("tox", "run --notest -e py,lint", None),
    ],
)
def test_an_environment_that_is_not_activated(repo, tmp_path, monkeypatch, tool, create, locate):
    for name in ("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    settings = '[project]\nname = "My_App"\nversion = "1"\n[tool.hatch.envs.default]\nskip-install = true'
    repo.write({"pyproject.toml": settings, "tox.ini": "[tox]\nno_package = true\nenv_list = py, lint"})
    if tool == "pdm":
        repo.run(program(tool), "venv", "create", "--name", "outside", sys.executable)
    made = repo.run(program(tool), *create.replace("PYTHON", sys.executable).split())
    assert made.status == 0, made.output
    prefix = repo.root / (repo.run(tool, *locate.split()).stdout.strip() if locate else ".tox/py")
    depend_on_the_environment(repo, prefix)
    assert_both_are_seen(repo.check(), ["m.py"])


@tools
def test_a_conda_environment(repo, tmp_path):
    prefix = tmp_path / "conda"
    made = repo.run(program("micromamba"), "create", "-qy", "-p", prefix, "-c", "conda-forge", "python=3.12")
    assert made.status == 0, made.output
    depend_on_the_environment(repo, prefix, "import sqlite3, ssl")
    assert_both_are_seen(repo.check(env={"CONDA_PREFIX": str(prefix), "CONDA_DEFAULT_ENV": "app"}), ["m.py"])


@tools
@pytest.mark.parametrize(
    ("version", "syntax"),
    [
        ("3.10", ""),
        ("3.12", "type Pair[T] = tuple[T, T]"),
        ("3.13", "class Box[T = int]: x = f'{'nested'}'"),
        ("3.14", "greeting = t'{1}'"),
    ],
)
def test_other_pythons_and_their_syntax(repo, version, syntax):
    if repo.run(program(f"python{version}"), "-m", "venv", "--without-pip", ".venv").status:
        pytest.skip(f"needs python{version}")
    depend_on_the_environment(repo, repo.root / ".venv", syntax)
    assert_both_are_seen(repo.check(), ["m.py"])
