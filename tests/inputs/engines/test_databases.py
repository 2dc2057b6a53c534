"""A table at a database's address. test_engines.py has the sums of every metric."""

import json
import logging
import math
import socket
import sys
import traceback
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath

import duckdb
import numpy as np
import pandas as pd
import pytest

import fairpolicy
from fairpolicy import DataError
from fairpolicy.errors import UnreachableError
from fairpolicy.inputs.sources import databases
from fairpolicy.inputs.sources.source import Source

TEXT = "groups g require impact: min(one_vs_all(selection_rate, ratio)) >= 80%"
POLICY = fairpolicy.parse(TEXT)
# Selected: 300 of 500 against 200 of 500, and by `fair` 250 of each.
LOANS = {
    "g": ["a"] * 500 + ["b"] * 500,
    "y_pred": [1] * 300 + [0] * 200 + [1] * 200 + [0] * 300,
    "fair": [1, 0] * 500,
}


@pytest.fixture
def policy(write):
    return write("p.fair", TEXT)


@pytest.fixture
def loans(database):
    database.store(LOANS, "decisions")
    return database


@pytest.fixture
def fetches(monkeypatch):
    """The rows that came back from each query. Each of `between` is called after one."""

    class Fetches(list):
        between = ()

    seen, fetch = Fetches(), Source.fetch

    def counting(self, frame):
        columns = fetch(self, frame)
        seen.append(max(map(len, columns.values())))
        for action in seen.between:
            action()
        return columns

    monkeypatch.setattr(Source, "fetch", counting)
    return seen


def rates(result):
    groups = result.to_dict()["groups"]
    return {row["group"][0]: row["metrics"]["selection_rate"] for row in groups}


def test_only_the_sums_come_back_where_each_row_is_a_person(cli, policy, loans, fetches):
    ran = cli("check", policy, loans.address, "--table", "decisions", "--count=1", "--format=json")
    result = json.loads(ran.out)
    assert (ran.code, max(fetches)) == (1, 4)
    assert result["rules"][0]["value"] == pytest.approx(2 / 3)
    in_memory = POLICY.check(pd.DataFrame(LOANS)).to_dict()["evidence"]
    assert result["evidence"]["data"]["fingerprint"] == in_memory["data"]["fingerprint"]


def test_the_evidence_is_enough_to_run_the_check_again(loans, monkeypatch):
    stored = POLICY.check(loans.address, table="decisions").to_dict()
    monkeypatch.setenv("PGPASSWORD", "s3cret/@word")
    source, settings = stored["evidence"]["data"]["source"], stored["evidence"]["settings"]
    assert POLICY.check(source, **settings).to_dict() == stored


def test_compare_diff_and_explain(cli, policy, write, loans):
    table = (loans.address, "--table", "decisions")
    models = ("--y-pred", "y_pred", "--y-pred", "fair")
    assert cli("compare", policy, *table, *models).code == 0
    compared = fairpolicy.compare(POLICY, table[0], table=table[2], y_pred=["y_pred", "fair"])
    assert compared.verdicts == {"y_pred": "fail", "fair": "pass"}
    looser = write("q.fair", TEXT.replace("80%", "60%"))
    changed = json.loads(cli("diff", policy, looser, "--data", *table, "--format=json").out)
    assert list(changed["data"].values())[:2] == ["fail", "pass"]
    assert "500" in cli("explain", policy, "--data", *table).out


def test_an_ibis_table_may_be_any_expression(loans):
    backend = loans.ibis()
    table = backend.table("decisions").rename(y_pred="fair", old="y_pred")
    result = POLICY.check(table.filter((table.g == "a") | (table.old == 1)))
    assert result.groups["size"].tolist() == [500, 200]
    assert rates(result) == {"a": 0.5, "b": 0.5}
    assert backend.table("decisions").count().execute() == 1000  # it is still open


def test_views_and_other_schemas(loans):
    loans.run('CREATE VIEW "a.view" AS SELECT g, fair AS y_pred FROM decisions')
    names = ["a.view"]
    if loans.kind != "sqlite":
        kind = "MATERIALIZED VIEW" if loans.kind == "postgresql" else "TABLE"
        loans.run(
            'DROP SCHEMA IF EXISTS "Audit" CASCADE',
            'CREATE SCHEMA "Audit"',
            f'CREATE {kind} "Audit".decisions AS SELECT * FROM "a.view"',
        )
        names.append("Audit.decisions")
    assert all(POLICY.check(loans.address, table=name).passed for name in names)


def test_names_and_values_stay_text(loans):
    odd = """x'"; DROP TABLE decisions; -- %s ? :a \\"""
    name = loans.store({odd: [odd, odd, "b"], "y_pred": [odd, "no", odd]}, odd)
    quoted = odd.replace("\\", "\\\\").replace('"', '\\"')
    policy = fairpolicy.parse(
        f'groups g expect g in "{quoted}", "b" require one_vs_group(selection_rate, "{quoted}") < 1'
    )
    result = policy.check(loans.address, table=name, columns={"g": odd}, pos_label=odd)
    assert rates(result) == {odd: 0.5, "b": 1}
    with pytest.raises(DataError, match="has no table"):
        POLICY.check(loans.address, table=f"{odd}.{odd}")
    assert POLICY.check(loans.address, table="decisions").verdict == "fail"


def test_a_score_meets_the_threshold_that_it_equals(database):
    # SQLite 3.40 reads the first two of these decimals as the next float.
    edges = [0.002877, 0.011227, 1e-300, *np.random.default_rng(0).random(3).tolist()]
    for edge in edges:
        scores = [math.nextafter(edge, 0), edge, edge, math.nextafter(edge, 1)]
        name = database.store({"g": ["a"] * 4, "y_score": scores})
        assert rates(POLICY.check(database.address, table=name, threshold=edge)) == {"a": 0.75}


@pytest.mark.parametrize(
    "kind", ["REAL", "FLOAT", "INTEGER", "BOOLEAN", "TEXT", "DATE", "DECIMAL(50, 2)", ""]
)
def test_in_sqlite_each_cell_counts_and_not_its_columns_type(sqlite, kind):
    sqlite.run(
        f"CREATE TABLE t (g {kind}, y_score {kind}, age {kind})",
        "INSERT INTO t VALUES (1, 0.3, 20), (1.0, '0.29', ' 30'), ('b', 1, 'old'), ('b', '', 70.5)",
    )
    check = {"data": sqlite.address, "table": "t", "threshold": 0.3}
    with pytest.raises(DataError, match='"y_score" is blank in 1 row'):
        POLICY.check(**check)
    by_group = rates(POLICY.check(**check, drop_incomplete=True))
    assert by_group == {"1": 0.5, "b": 1}
    banded = fairpolicy.parse(TEXT.replace("g ", 'age split age into "young" < 25 <= "old" ', 1))
    assert rates(banded.check(**check, drop_incomplete=True)) == {"young": 1, "old": 0.5}
    sqlite.run("UPDATE t SET y_score = 'NA' WHERE y_score = ''")
    with pytest.raises(DataError, match='"y_score" is not a finite number in 1 row'):
        POLICY.check(**check, drop_incomplete=True)


def test_postgresqls_own_types(postgresql):
    postgresql.run(
        "CREATE TYPE sex AS ENUM ('f', 'm')",
        "CREATE TABLE t (e sex, c char(4), x numeric, d date, y_pred boolean, w boolean, "
        "p point, wide numeric(50, 2))",
        "INSERT INTO t VALUES ('f', 'f', 1.0, '2025-01-01', true, true), "
        "('m', 'm', 2.5, '2025-01-02', false, true)",
    )
    groups = {"e": "f m", "c": "f m", "x": "1 2.5", "d": "2025-01-01 2025-01-02"}
    for column, names in groups.items():
        settings = {"table": "t", "columns": {"g": column}, "sample_weight": "w"}
        result = POLICY.check(postgresql.address, **settings)
        assert rates(result) == dict(zip(names.split(), [1, 0], strict=True))


@pytest.fixture(params=["address", "ibis"])
def check(request):
    """Checks the table `t`, by its database's address or as an Ibis table."""

    def run(policy, database, **settings):
        if request.param == "address":
            return policy.check(database.address, table="t", **settings)
        return policy.check(database.ibis().table("t"), **settings)

    return run


ACCENTS = "('Métis', 1), ('Métis', 1), ('Metis', 0)"
BY_BYTES = {"Métis": 1, "Metis": 0}


def test_text_is_grouped_by_its_bytes_in_postgresql(postgresql, check):
    postgresql.run(
        "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = off)",
        "CREATE TABLE t (g text COLLATE blind, y_pred int)",
        f"INSERT INTO t VALUES {ACCENTS}",
    )
    assert rates(check(POLICY, postgresql)) == BY_BYTES
    assert rates(check(excluding("g is blank"), postgresql)) == BY_BYTES


def test_text_is_grouped_by_its_bytes_in_duckdb(duck, check):
    duck.run(
        "CREATE TABLE t (g TEXT COLLATE NOACCENT, y_pred INT)", f"INSERT INTO t VALUES {ACCENTS}"
    )
    assert rates(check(POLICY, duck)) == BY_BYTES


@pytest.mark.parametrize("collate", ["COLLATE NOACCENT", ""])
def test_text_is_grouped_by_its_bytes_in_a_duckdb_relation(ibis, collate):
    connection = duckdb.connect(config={} if collate else {"default_collation": "noaccent"})
    connection.execute(f"CREATE TABLE t (g TEXT {collate}, y_pred INT)")
    connection.execute(f"INSERT INTO t VALUES {ACCENTS}")
    for table in (connection.table("t"), ibis.duckdb.from_connection(connection).table("t")):
        assert rates(POLICY.check(table)) == BY_BYTES


def test_text_is_grouped_by_its_bytes_in_spark(spark):
    rows = f"SELECT g COLLATE UNICODE_CI_AI AS g, y_pred FROM VALUES {ACCENTS} AS t(g, y_pred)"
    assert rates(POLICY.check(spark.sql(rows))) == BY_BYTES


def test_text_is_grouped_by_its_bytes_in_sqlite(ibis, sqlite):
    connection = sqlite.opened.enter_context(closing(sqlite.connect()))
    connection.create_collation("BLIND", lambda first, second: 0)
    connection.execute("CREATE TABLE t (g TEXT COLLATE BLIND, y_pred INT)")
    connection.execute(f"INSERT INTO t VALUES {ACCENTS}")
    assert rates(POLICY.check(ibis.sqlite.from_connection(connection).table("t"))) == BY_BYTES


def excluding(condition):
    return fairpolicy.parse(f'syntax 2 {TEXT} exclude rows where {condition} up to 90% because "x"')


def test_domains_enums_money_and_intervals(postgresql, check):
    postgresql.run(
        "CREATE DOMAIN score AS real",
        "CREATE DOMAIN chance AS score",
        "CREATE DOMAIN day AS date",
        "CREATE TYPE \"Step\" AS ENUM ('done')",
        'CREATE TABLE t (g text, y_score chance, d day, e "Step", m money, i interval, '
        "y interval year to month, a int[], j jsonb, u uuid, c time, b bytea, r int4range)",
        "INSERT INTO t VALUES ('a', 0.7, '2026-01-01', 'done', 1000.5, '1 day'), "
        "('a', 0.6, '2025-12-31', NULL, 1000.25, NULL)",
    )
    assert rates(check(POLICY, postgresql, threshold=0.7, count=1)) == {"a": 0.5}
    for condition in ("d < 2026-01-01", "e is blank", "m < 1000.5", "i is blank"):
        assert rates(check(excluding(condition), postgresql, threshold=0.7, count=1)) == {"a": 1}


@pytest.mark.parametrize("tiny", [1e-170, 5e-324])
def test_a_tiny_score_is_read(database, tiny):
    columns = {"g": ["a"] * 3, "y_true": [0, 1, 0], "y_score": [tiny, 0.5, 0], "w": [0.25] * 3}
    policy = fairpolicy.parse("""syntax 2 groups g weigh rows by w confidence 95%
        require auc > 0 require brier < 1 require mean_score > 0 require calibration_error < 1""")
    result = policy.check(database.address, table=database.store(columns)).to_dict()
    expected = {"auc": 1, "brier": 0.25 / 3, "mean_score": 0.5 / 3, "calibration_error": 0.5 / 3}
    assert result["groups"][0]["metrics"] == pytest.approx(expected)


def test_only_a_connection_error_asks_whether_the_database_can_be_reached(postgresql):
    postgresql.run("CREATE VIEW t AS SELECT 'a' AS g, 1 / n AS y_pred FROM generate_series(0, 1) n")
    with pytest.raises(DataError, match="division by zero") as raised:
        POLICY.check(postgresql.address, table="t")
    assert not isinstance(raised.value, UnreachableError)
    assert "reached" not in raised.value.hint


def test_rows_that_are_hidden_from_the_role_are_no_pass(ibis, postgresql):
    postgresql.store(LOANS, "t")
    postgresql.run(
        "DROP ROLE IF EXISTS clerk",
        "CREATE ROLE clerk",
        "GRANT USAGE ON SCHEMA public TO clerk",
        "CREATE VIEW v WITH (security_invoker) AS SELECT * FROM t",
        "GRANT SELECT ON t, v TO clerk",
        "CREATE TABLE u AS SELECT * FROM t",
        "GRANT SELECT (g, y_pred) ON u TO clerk",
        "ALTER TABLE t ENABLE ROW LEVEL SECURITY",
        "CREATE POLICY hired ON t USING (y_pred = 1)",
    )
    assert POLICY.check(postgresql.address, table="t").verdict == "fail"
    as_clerk = f"{postgresql.address}?options=-c%20role%3Dclerk"
    assert POLICY.check(as_clerk, table="u").verdict == "fail"  # it needs no right to `fair`
    for table in ("t", "v"):
        with pytest.raises(DataError, match=r"(?s)row-level security.*BYPASSRLS"):
            POLICY.check(as_clerk, table=table)
    backend = postgresql.ibis()
    backend.con.execute("SET ROLE clerk")
    for table in ("t", "v"):
        with pytest.raises(DataError, match=r"(?s)row-level security.*BYPASSRLS"):
            POLICY.check(backend.table(table))
    assert backend.table("t").count().execute() == 500  # the connection is as it was


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"\\server\share\a b.db"), "file:////server/share/a%20b.db"),
        (PureWindowsPath(r"C:\data\a.db"), "file:///C:/data/a.db"),
        (PurePosixPath("/srv/a#?.db"), "file:///srv/a%23%3F.db"),
    ],
)
def test_a_sqlite_uri_names_no_host(path, uri):
    assert databases.read_only_uri(path) == f"{uri}?mode=ro"


def test_the_connection_only_reads(loans):
    with databases.open_database(loans.address, "decisions") as source:
        backend = source._table.get_backend()
        with pytest.raises(Exception, match=r"(?i)read.?only"):
            backend.con.execute("DELETE FROM decisions")


def test_a_view_that_would_write_is_an_error(postgresql):
    postgresql.run(
        "CREATE SEQUENCE counter", "CREATE VIEW t AS SELECT 'a' AS g, nextval('counter') AS y_pred"
    )
    with pytest.raises(DataError, match="read-only transaction"):
        POLICY.check(postgresql.address, table="t")


@pytest.mark.parametrize("kind", ["sqlite", "duck"])
def test_a_file_is_left_as_it_was_and_is_no_output(request, cli, policy, kind, monkeypatch):
    database = request.getfixturevalue(kind)
    database.store(LOANS, "decisions")
    file = databases.database_file(database.address)
    monkeypatch.chdir(file.parent)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    line = ("check", policy, f"{database.kind}:///{file.name}", "--table", "decisions")
    assert cli(*line).code == 1
    assert "would overwrite the input" in cli(*line, "--output", file).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.usefixtures("ibis")
@pytest.mark.parametrize("scheme", ["sqlite", "duckdb"])
def test_a_missing_or_damaged_file(cli, policy, tmp_path, scheme):
    line = ("check", policy, f"{scheme}:///{tmp_path}/loans.db", "--table", "decisions")
    assert cli(*line)[:2] == (2, "")
    assert "there is no database file" in cli(*line).err
    assert list(tmp_path.iterdir()) == [policy]
    (tmp_path / "loans.db").write_text("no database " * 1000)
    assert cli(*line)[:2] == (2, "")
    assert f"cannot read {line[2]}" in cli(*line).err


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_all_queries_of_a_check_see_the_same_rows(request, kind, fetches):
    database = request.getfixturevalue(kind)
    database.store({"g": list("aa"), "y_true": [0, 1], "y_score": [0.2, 0.8]}, "t")
    if kind == "sqlite":
        database.run("PRAGMA journal_mode = WAL")  # or the writer would have to wait
    fetches.between = [lambda: database.run("UPDATE t SET y_score = 0.5")]
    assert fairpolicy.parse("groups g require auc >= 1").check(database.address, table="t").passed
    assert len(fetches) == 2


def test_a_missing_table_is_no_verdict(cli, policy, loans, write, monkeypatch):
    monkeypatch.chdir(write("d.csv", "g,y_pred\na,1\n").parent)
    for flags, message in [
        ((), 'was named; it has "decisions"'),
        (("--table", "decision"), "did you mean `decisions`?"),
        (("--table", "d.csv"), 'has no table "d.csv"'),
        (("--table", "decisions", "--sheet", "a"), "no effect on a database"),
        (("--table", "decisions", "--y-pred", "x"), 'has no column "x"'),
    ]:
        ran = cli("check", policy, loans.address, *flags)
        assert ran[:2] == (2, "")
        assert message in ran.err
        assert "s3cret" not in ran.err
    assert "no database's address" in cli("check", policy, "d.csv", "--table", "t").err


def test_a_connection_that_is_lost_is_no_verdict(cli, policy, postgresql, write):
    postgresql.run(
        "CREATE VIEW t AS SELECT 'a' AS g, 1 AS y_pred FROM generate_series(1, 99) AS n "
        "WHERE CASE WHEN n = 50 THEN pg_terminate_backend(pg_backend_pid()) ELSE true END"
    )
    output = write("r.txt", "yesterday's pass\n\nWritten by fairpolicy.\n")
    ran = cli("check", policy, postgresql.address, "--table", "t", "--output", output)
    assert (ran.code, output.exists()) == (2, False)
    assert 'cannot read the table "t" of postgresql://auditor@127.0.0.1' in ran.err
    assert "terminating connection" in ran.err


def test_a_connection_that_is_lost_before_the_curves_is_no_verdict(postgresql, fetches):
    postgresql.store({"g": ["a"], "y_true": [1], "y_pred": [1], "y_score": [0.5]}, "t")
    ending = (
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
        "WHERE state = 'idle in transaction'"
    )
    fetches.between = [lambda: postgresql.run(ending)]
    with pytest.raises(DataError, match="cannot read the table"):
        POLICY.check(postgresql.address, table="t", curves=True)


def test_a_password_is_in_no_result_and_no_log(cli, policy, postgresql, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "psycopg")
    postgresql.store(LOANS, "t")
    bare = postgresql.address.replace(":s3cret%2F%40word", "")
    addresses = [postgresql.address, f"{bare}?password=s3cret%2F%40word&sslmode=disable"]
    for form in ["text", "json", "markdown", "html", "junit"]:
        lines = [("check", policy, each) for each in addresses]
        for line in lines + [("compare", policy, *addresses)] * (form != "junit"):
            ran = cli(*line, "--table", "t", "--format", form)
            assert ran.code == 1
            assert "s3cret" not in ran.out + ran.err
    assert "s3cret" not in caplog.text


@pytest.mark.parametrize(
    "start",
    [
        "postgresql://auditor:s3cret",
        "postgres://nobody:s3cret",
        "postgresql://auditor:s3cret" + "s3cret" * 60,
        *(f"postgresql://auditor:s3cret{mark}s3cret" for mark in "@/?#%: '\""),
        "postgresql+psycopg://auditor:s3cret",
        "mysql://auditor:s3cret",
    ],
)
def test_a_password_is_in_no_error(cli, policy, postgresql, start):
    address = f"{start}@{postgresql.address.rpartition('@')[2]}"
    for line in [
        ("check", policy, address, "--table", "t"),
        ("check", policy, address),
        ("check", address, policy),
        ("check", policy, "d.csv", address),
        ("check", policy, "d.csv", "--board", address),
        ("diff", policy, policy, "--data", address, "--data", "d.csv"),
        ("compare", policy, address, "d.csv", "--table", "t"),
        ("lint", address),
    ]:
        ran = cli(*line)
        assert ran[:2] == (2, "")
        assert "s3cret" not in ran.err
    with pytest.raises(DataError) as caught:
        POLICY.check(address, table="t")
    assert "s3cret" not in "".join(traceback.format_exception(caught.value)) + repr(caught.value)


@pytest.mark.usefixtures("ibis")
def test_a_server_that_is_not_there():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # and never listens
        with pytest.raises(UnreachableError, match=r"cannot read postgresql://.*connection"):
            POLICY.check(f"postgresql://127.0.0.1:{ours.getsockname()[1]}/loans", table="t")


@pytest.mark.parametrize("module", ["ibis", "psycopg"])
def test_without_ibis_or_the_driver_the_extra_is_named(monkeypatch, tmp_path, module):
    if module != "ibis":
        pytest.importorskip("ibis", reason="Ibis is not installed: add the sql extra")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(DataError, match=f"`sql` extra, and cannot find {module}"):
        POLICY.check(f"postgresql:///loans?host={tmp_path}", table="decisions")
