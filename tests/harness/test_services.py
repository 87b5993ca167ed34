"""What tests and variations do to the services in `allow-connect`, with a real PostgreSQL server."""

import os
import secrets
import signal
import socket
import subprocess
import threading
import time

import pytest
from harness_kit import findings

PORT = os.environ.get("TEST_POSTGRES_PORT")
# One at a time, since each looks at all the databases of the server.
pytestmark = pytest.mark.xdist_group("postgresql")
needs_postgresql = pytest.mark.skipif(not PORT, reason="needs PostgreSQL")

SHOP = """
    from sqlalchemy import select
    from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

    class Base(DeclarativeBase):
        pass

    class Sale(Base):
        __tablename__ = "sales"
        id: Mapped[int] = mapped_column(primary_key=True)
        total: Mapped[int]

    def largest(session):
        return max(session.scalars(select(Sale.total)), default=0)
"""
TEST = """
    import time
    import pytest
    from sqlalchemy import create_engine, text
    from sqlalchemy.orm import Session
    from shop import Base, Sale, largest

    URL = "postgresql+psycopg://{login}@127.0.0.1:{port}/"

    @pytest.fixture
    def session():
        {set_up}
        with Session(engine) as session:
            yield session

    def test_largest(session):
        session.add(Sale(total=900))
        {write}
        assert largest(session) == 900
"""
ON_DEVELOPMENT = 'engine = create_engine(URL + "{name}")'
RECREATING = """with create_engine(URL + "postgres", isolation_level="AUTOCOMMIT").connect() as admin:
            admin.execute(text('drop database if exists "{name}"'))
            admin.execute(text("CREATE DATABASE {name}"))
        Base.metadata.create_all(engine := create_engine(URL + "{name}"))"""


def connect(name="postgres"):
    import psycopg

    return psycopg.connect(host="127.0.0.1", port=PORT, user="test", dbname=name, autocommit=True)


def sql(query, name="postgres"):
    with connect(name) as connection:
        cursor = connection.execute(query)
        return cursor.fetchall() if cursor.description else None


def ours():
    return [name for (name,) in sql("select datname from pg_database where datname like 'verifybot%'")]


@pytest.fixture
def development():
    """A database with rows, which must end as it began. A role of the same name owns it."""
    name = f"dev_{secrets.token_hex(4)}"
    sql(f"create role {name} login createdb password 'made-up' in role with_password")
    sql(f"create database {name} owner {name}")
    table = "create table sales(id serial primary key, total int not null)"
    sql(f"set role {name}; {table}; insert into sales(total) select generate_series(1, 50)", name)
    state = "select count(*), sum(total), (select last_value from sales_id_seq) from sales"
    yield name
    assert (sql(state, name), ours()) == ([(50, 1275, 50)], [])
    sql(f"drop database {name} with (force)")


def commit_shop(repo, name, set_up=ON_DEVELOPMENT, write="session.flush()"):
    test = TEST.format(login=f"{name}:made-up", port=PORT, set_up=set_up.format(name=name), write=write)
    settings = f"[tool.verifybot]\nallow-connect = [{PORT}]\n"
    repo.commit({"shop.py": SHOP, "test_shop.py": test, "pyproject.toml": settings})


@pytest.mark.tools
@needs_postgresql
@pytest.mark.parametrize("set_up", [ON_DEVELOPMENT, RECREATING], ids=["existing", "recreated"])
def test_a_variation_finds_a_bug_in_a_private_database(repo, development, set_up):
    commit_shop(repo, development, set_up)
    repo.stage({"shop.py": SHOP.replace(", default=0", "")})
    (finding,) = findings(repo.check(), "crash")
    assert finding["blocking"] and "delete()" in finding["reproduce"]
    if set_up == ON_DEVELOPMENT:  # Its user can replay it there, and lose nothing.
        assert "commit()" not in finding["reproduce"]


@pytest.mark.tools
@needs_postgresql
def test_a_database_in_use_is_copied_too_and_keeps_nothing_that_tests_commit(repo, development):
    commit_shop(repo, development, write="session.commit()")
    repo.stage({"shop.py": SHOP.replace("max(", "min(")})
    with connect(development):
        (finding,) = findings(repo.check(), "broken-test")
    assert finding["blocking"] and finding["now"].startswith("1 == 900")


@pytest.mark.tools
@needs_postgresql
def test_without_the_right_to_create_databases_only_the_tests_run(repo, development):
    sql(f"alter role {development} nocreatedb")
    commit_shop(repo, development, write="[*session.new][0].id = 900; session.flush()")
    repo.stage({"shop.py": SHOP.replace(", default=0", "")})
    report = repo.check().json
    assert [function["verdict"] for function in report["functions"]] == ["passed"]
    assert any(
        "left out" in notice["message"] and "CREATEDB" in notice["message"] for notice in report["notices"]
    )
    assert not report["complete"]


@pytest.mark.tools
@needs_postgresql
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_a_run_that_is_stopped_leaves_no_database(repo, development, ending):
    commit_shop(repo, development, write="session.commit(); time.sleep(600)")
    repo.stage({"shop.py": SHOP.replace("default=0", "default=1")})
    with subprocess.Popen(
        ["verifybot", "check", "--budget", "120"],
        cwd=repo.root,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background shell ignores it.
    ) as run:
        while len(ours()) < 2 and run.poll() is None:
            time.sleep(0.05)
        run.send_signal(ending)
    assert run.returncode in (130, -signal.SIGKILL)
    for _ in range(600 if ending == signal.SIGKILL else 0):  # The gateway outlives the run.
        time.sleep(0.1 if ours() else 0)


@pytest.mark.tools
@needs_postgresql
def test_what_a_killed_gateway_left_is_dropped_by_the_next(repo, development):
    sql(f"create database verifybot_0123456789ab_0_left owner {development}")
    commit_shop(repo, development)
    repo.stage({"shop.py": SHOP.replace("default=0", "default=1 - 1")})
    assert repo.check().verdicts == {"largest": "passed"}


STORE = """
    def put(connection, key: str):
        connection.sendall(f"put {key}\\n".encode())
        return connection.recv(2)
"""
STORE_TEST = """
    import socket, time
    import pytest
    from store import put

    @pytest.fixture
    def connection():
        with socket.create_connection(("127.0.0.1", {port})) as connection:
            yield connection
            connection.sendall(b"clear\\n")
            connection.recv(2)

    def test_put(connection):
        assert put(connection, "apple") == b"ok"
        time.sleep({seconds})
"""


@pytest.fixture
def store():
    """A service that is not PostgreSQL. Gives its port, and the commands that it has had."""
    heard = []

    def answer(connection):
        with connection, connection.makefile() as lines:
            for line in lines:
                heard.append(line.strip())
                connection.sendall(b"ok")

    def serve():
        while connection := accept():
            threading.Thread(target=answer, args=[connection], daemon=True).start()

    def accept():
        try:
            return server.accept()[0]
        except OSError:
            return None

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield str(server.getsockname()[1]), heard
        server.shutdown(socket.SHUT_RDWR)


def stage_store(repo, port, seconds):
    repo.commit({"store.py": STORE, "test_store.py": STORE_TEST.format(port=port, seconds=seconds)})
    repo.stage({"store.py": STORE.replace("recv(2)", "recv(1 + 1)")})


def test_another_service_hears_only_the_projects_own_tests(repo, store):
    port, heard = store
    stage_store(repo, port, 0)
    result = repo.check("--allow-connect", port)
    assert (result.verdicts, heard) == ({"put": "passed"}, ["put apple", "clear"])
    assert any(
        f"left out where they need port {port}" in notice["message"] for notice in result.json["notices"]
    )


def test_a_test_that_is_interrupted_still_cleans_up(repo, store):
    port, heard = store
    stage_store(repo, port, 2)
    with subprocess.Popen(
        ["verifybot", "check", "--budget", "60", "--allow-connect", port],
        cwd=repo.root,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background shell ignores it.
    ) as run:
        while not heard and run.poll() is None:
            time.sleep(0.02)
        run.send_signal(signal.SIGINT)
    assert (run.returncode, heard) == (130, ["put apple", "clear"])


def test_the_time_limit_of_a_test_does_not_cut_its_teardown_short(repo, store):
    port, heard = store
    slow = STORE_TEST.replace("yield connection", "yield connection\n            time.sleep(1.5)")
    repo.commit({"store.py": STORE, "test_store.py": slow.format(port=port, seconds=600)})
    repo.stage({"store.py": STORE.replace("recv(2)", "recv(1 + 1)")})
    assert repo.check("--budget", "10", "--allow-connect", port).status == 0
    assert heard.count("clear") == heard.count("put apple") > 0
