"""Commands, console scripts, schedules and Alembic's revisions, in projects with no tests."""

import pytest
from entry_kit import all_findings, assert_advises, assert_blocks, assert_quiet
from harness_kit import stage_edit

PROGRAMS = {
    "argparse": """
        import argparse

        def main():
            parser = argparse.ArgumentParser()
            parser.add_subparsers().add_parser("share").add_argument("people", type=int)
            people = parser.parse_args().people
            print(12 // people)
    """,
    "click": """
        import click

        @click.group()
        def main():
            pass

        @main.command()
        @click.argument("people", type=int)
        def share(people):
            print(12 // people)
    """,
    "typer": """
        import typer

        main = typer.Typer()

        @main.command()
        def share(people: int):
            print(12 // people)
    """,
}
PACKAGING = '[project]\nname = "cake"\nversion = "1"\n[project.scripts]\ncake = "cake:main"\n'
ALEMBIC = {
    "alembic.ini": "[alembic]\nscript_location = changes\nsqlalchemy.url = sqlite:///shop.db\n",
    "models.py": """
        import sqlalchemy as sa
        metadata = sa.MetaData()
        key = sa.Column("id", sa.Integer, primary_key=True)
        sa.Table("item", metadata, key, sa.Column("name", sa.String))
    """,
    "changes/env.py": """
        import sqlalchemy as sa
        from alembic import context
        from models import metadata
        with sa.create_engine(context.config.get_main_option("sqlalchemy.url")).begin() as connection:
            context.configure(connection=connection, target_metadata=metadata)
            context.run_migrations()
    """,
}


@pytest.mark.parametrize("library", PROGRAMS)
def test_a_command_that_ends_in_a_traceback_blocks_and_a_rewording_passes(repo, library):
    repo.commit({"cake.py": PROGRAMS[library], "pyproject.toml": PACKAGING})
    stage_edit(repo, "cake.py", "12 // people", "12 // (people - 1)")
    assert_blocks(repo, "crash", "ZeroDivisionError")
    stage_edit(repo, "cake.py", "12 // (people - 1)", "divmod(12, people)[0]")
    assert set(assert_quiet(repo).verdicts.values()) == {"passed"}


@pytest.mark.parametrize("library", ["argparse", "click"])
def test_a_validation_that_is_gone_is_advice(repo, library):
    refusal = {"argparse": "parser.error('too few')", "click": "raise click.UsageError('too few')"}[library]
    checked = f"if people < 2:\n                {refusal}\n            print(people)"
    repo.commit(
        {"cake.py": PROGRAMS[library].replace("print(12 // people)", checked), "pyproject.toml": PACKAGING}
    )
    stage_edit(repo, "cake.py", "people < 2", "people < -9")
    assert [(found["before"], found["now"]) for found in all_findings(repo.check())][:1] == [("2", "0")]


def test_a_new_flag_of_an_untested_program_is_no_difference(repo):
    repo.commit({"cake.py": PROGRAMS["argparse"], "pyproject.toml": PACKAGING})
    stage_edit(
        repo,
        "cake.py",
        "    people = ",
        "    parser.add_argument('--loud', action='store_true')\n    people = ",
    )
    assert_quiet(repo)


def test_a_command_changes_no_file_of_the_project_even_in_its_reproducer(repo):
    writing = PROGRAMS["argparse"].replace("print(", "open(__file__ + '.txt', 'w').close(); print(")
    repo.commit({"cake.py": writing, "cake.py.txt": "mine", "pyproject.toml": PACKAGING})
    stage_edit(repo, "cake.py", "12 // people", "12 // (people - 1)")
    assert repo.check().status == 0 and repo.read("cake.py.txt") == "mine"


def test_a_script_whose_function_is_gone_blocks_until_the_packaging_follows(repo):
    repo.commit({"cake.py": "def main():\n    return 0\n", "pyproject.toml": PACKAGING})
    stage_edit(repo, "cake.py", "main", "run")
    assert_blocks(repo, "entry-point", "cake:main")
    stage_edit(repo, "pyproject.toml", ":main", ":run")
    assert_quiet(repo)


def test_a_misspelt_script_blocks_though_no_code_changes(repo):
    repo.commit({"cake.py": "def main():\n    return 0\n", "pyproject.toml": PACKAGING})
    stage_edit(repo, "pyproject.toml", ":main", ":mian")
    assert_blocks(repo, "entry-point", "cake:mian")


def test_a_schedule_may_name_another_services_task_but_none_of_ours_that_is_gone(repo):
    jobs = """
        from celery import Celery
        app = Celery("jobs")
        app.conf.beat_schedule = {"nightly": {"task": "jobs.tidy", "schedule": 60}}

        @app.task
        def tidy():
            return 1
    """
    repo.commit({"jobs.py": jobs})
    stage_edit(repo, "jobs.py", "def tidy", "def sweep")
    assert_blocks(repo, "entry-point", "jobs.tidy")
    stage_edit(repo, "jobs.py", "jobs.tidy", "billing.tidy")
    assert_quiet(repo)


def revision(name, after, statement):
    return {
        f"changes/versions/{name}.py": "import sqlalchemy as sa\nfrom alembic import op\n"
        f"revision = {name!r}\ndown_revision = {after!r}\n\ndef upgrade():\n    {statement}\n"
    }


@pytest.fixture
def shop(repo):
    table = "sa.Column('id', sa.Integer, primary_key=True), sa.Column('name', sa.String)"
    repo.commit(ALEMBIC | revision("a", None, f"op.create_table('item', {table})"))
    return repo


def test_a_column_without_a_revision_blocks_and_one_with_it_passes(shop):
    stage_edit(shop, "models.py", "sa.String))", "sa.String), sa.Column('size', sa.Integer))")
    assert_blocks(shop, "migration", "no revision adds")
    shop.stage(revision("b", "a", "op.add_column('item', sa.Column('size', sa.Integer))"))
    assert assert_quiet(shop).verdicts["upgrade"] == "passed"


def test_a_second_head_blocks(shop):
    shop.commit(revision("b", "a", "pass"))
    shop.stage(revision("c", "a", "op.execute('select 1')"))
    assert_blocks(shop, "migration", "more than one head")


def test_a_revision_that_fails_on_any_row_blocks_and_on_some_is_advice(shop):
    shop.stage(revision("b", "a", "op.add_column('item', sa.Column('size', sa.Integer, nullable=False))"))
    assert_blocks(shop, "migration", "NOT NULL")
    shop.stage(
        revision(
            "b", "a", "[name.upper() for name in op.get_bind().scalars(sa.text('select name from item'))]"
        )
    )
    assert_advises(shop, "migration", "NoneType")


LOG = """
    import csv, pathlib, typer

    main, LOG = typer.Typer(), pathlib.Path("log.txt")
    chosen = {}

    @main.callback()
    def choose(miles: bool = False):
        chosen["unit"] = "mi" if miles else "km"

    @main.command("import")
    def load(file: str):
        rows = list(csv.reader(open(file)))
        LOG.write_text(rows[1][0])
        print(len(rows))

    @main.command()
    def show():
        for distance in LOG.read_text().split() if LOG.exists() else ():
            print(distance, chosen["unit"])
"""
LOGGING = {"cake.py": LOG, "pyproject.toml": PACKAGING, "examples/runs.csv": "distance\n5\n"}


def test_a_command_also_runs_after_those_that_give_it_data(repo):
    repo.commit(LOGGING)
    stage_edit(repo, "cake.py", "print(distance,", "print(distance * 2,")
    assert_advises(repo, "changed-result", "cake import runs.csv; cake show")
    stage_edit(repo, "cake.py", "distance * 2", "str(distance)")
    assert assert_quiet(repo).verdicts["show"] == "passed"


def test_a_traceback_on_the_project_s_own_sample_blocks(repo):
    repo.commit(LOGGING)
    stage_edit(repo, "cake.py", "print(len(rows))", "print(len(iter(rows)))")
    assert_blocks(repo, "crash", "TypeError")


def test_an_untested_command_gets_another_test_s_data_and_the_options_before_it(repo):
    test = """
        import cake
        from typer.testing import CliRunner

        def test_import(tmp_path, monkeypatch):
            monkeypatch.chdir(tmp_path)
            (tmp_path / "log.txt").write_text("7")
            (tmp_path / "a.csv").write_text("distance\\n5\\n")
            assert CliRunner().invoke(cake.main, ["import", "a.csv"]).exit_code == 0
    """
    repo.commit({"cake.py": LOG, "test_cake.py": test})
    stage_edit(repo, "cake.py", 'print(distance, chosen["unit"])', 'print(distance, "km")')
    assert_advises(repo, "changed-result", "['--miles', 'show']")


def test_a_new_option_is_no_difference(repo):
    test = """
        import cake
        from typer.testing import CliRunner

        def test_show():
            assert not CliRunner().invoke(cake.main, ["show"]).exit_code
    """
    repo.commit({"cake.py": LOG, "test_cake.py": test})
    stage_edit(
        repo, "cake.py", "def show():\n", "def show(title: bool = False):\n    title and print('Runs')\n"
    )
    assert_quiet(repo)


CALCULATOR = """
    import click
    from formulas import work_out

    @click.command()
    @click.option("--formula", default="")
    def main(formula):
        print(formula and work_out(formula))
"""


@pytest.mark.parametrize(("use", "blocks"), [("eval(formula)", False), ("evaluate(formula)", True)])
def test_a_wrong_name_blocks_a_new_command_unless_it_is_in_an_evaluated_argument(repo, use, blocks):
    test = """
        import cake
        from click.testing import CliRunner

        def test_no_formula():
            assert CliRunner().invoke(cake.main, []).exit_code == 0
    """
    repo.commit({"formulas.py": f"def work_out(formula):\n    return {use}\n"})
    repo.stage({"cake.py": CALCULATOR, "test_cake.py": test})
    result = repo.check()
    name_errors = [found for found in all_findings(result) if "NameError" in found["now"]]
    assert {found["blocking"] for found in name_errors} == {blocks}, result.output
