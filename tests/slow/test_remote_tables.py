"""What holds for tables on a local disk holds on S3 and on HDFS, also when requests fail."""

import json
import random
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from fault_proxy import DROP, HANG, LOSE, TRUNCATE, Answer
from lakes import HdfsLake, S3Lake, kill, numbers

BUCKETED = "CLUSTERED BY (id) SORTED BY (id) INTO 8 BUCKETS"
OVERWRITE = f"INSERT OVERWRITE t {numbers(100, 130)}"
APPEND = f"INSERT INTO t {numbers(100, 130)}"
OLD, NEW = (10, 0), (30, 100)


@pytest.fixture(params=["s3", "hdfs"])
def lake(request, pail):
    kind = S3Lake if request.param == "s3" else HdfsLake
    with kind(pail, request.getfixturevalue(f"{request.param}_server")) as made:
        yield made


def test_a_table_is_created_changed_and_dropped(lake):
    pail = lake.pail
    pail.sql(f"CREATE DATABASE d LOCATION '{lake.url}'")
    pail.sql(f"CREATE TABLE d.t USING parquet PARTITIONED BY (p) {BUCKETED} AS {numbers(0, 100)}")
    assert len(lake.data_files()) == 16
    pail.sql(f"INSERT INTO d.t {numbers(100, 200)}")
    assert lake.summary("d.t") == lake.summary(lake.table()) == (200, 0)
    pail.sql("INSERT OVERWRITE d.t PARTITION (p = 0) SELECT id FROM d.t WHERE p = 0 AND id > 100")
    assert lake.summary("d.t") == (149, 1)
    pail.sql("ALTER TABLE d.t CLUSTERED BY (id) INTO 2 BUCKETS")
    assert len(lake.data_files()) == 4
    assert lake.summary("d.t") == (149, 1)
    assert (
        lake.summary(lake.table("t/p=0")) == lake.summary(lake.table("t/*0/*.parquet")) == (49, 102)
    )
    assert lake.leftovers() == []
    pail.sql("DROP TABLE d.t")
    assert lake.files() == []
    pail.sql("CREATE TABLE d.t (id INT) USING parquet")
    assert lake.summary("d.t") == (0, None)


def test_an_answer_that_is_cut_among_its_headers_is_asked_for_again(lake):
    was_cut = lake.once(lake.is_upload, TRUNCATE)
    lake.create(10)
    assert was_cut() and lake.summary() == OLD


def test_a_table_is_examined_mended_and_advised_on(lake):
    pail = lake.pail
    lake.create(200, layout=BUCKETED)
    pail.sql(";".join(f"INSERT INTO t {numbers(n * 200, n * 200 + 200)}" for n in range(1, 6)))

    def findings(table):
        printed = pail.run("doctor", table, "--format", "json", status=None).stdout
        return {row["code"]: row["fix"] for row in map(json.loads, printed.splitlines())}

    pail.sql(findings("t")["files-per-bucket"])
    assert "files-per-bucket" not in findings("t")
    assert len(lake.data_files()) == 8 and lake.summary() == (1200, 0)

    advice = pail.run("advise", f"x={lake.url}/t", "--scale-to", "100GB", "--format", "json").stdout
    assert json.loads(advice)["bucket_by"] == ["id"]


@pytest.mark.parametrize("form", ["parquet", "delta"])
def test_odd_characters_survive_in_names_and_values(lake, form):
    values = [
        "a b",
        "a+b",
        "100%",
        "a/b",
        "x=y&z",
        "é日本",
        "a;b",
        "?#",
        '<"&>',
        "%41",
        "[*]",
        "a:b",
    ]
    rows = ", ".join(f"({number}, '{value}')" for number, value in enumerate(values))
    name = "a b+c%20d&é;x"
    lake.pail.sql(
        f"CREATE TABLE t USING {form} PARTITIONED BY (p) LOCATION '{lake.url}/{name}' "
        f"AS SELECT * FROM VALUES {rows} AS v(id, p)"
    )
    lake.pail.sql("INSERT OVERWRITE t SELECT * FROM t")
    found = lake.pail.rows(f"SELECT id, p FROM {lake.table(name, form)} ORDER BY id")
    assert found == list(enumerate(values))
    assert len(lake.data_files(name)) == len(values) * (2 if form == "delta" else 1)


@pytest.mark.parametrize("form", ["csv", "json"])
def test_text_tables_are_written_and_read(lake, form):
    lake.create(50_000, form=form)
    assert lake.pail.value(f"SELECT sum(id) FROM {lake.table(form=form)}") == sum(range(50_000))


def test_a_file_larger_than_the_memory_limit_goes_there_and_back(lake):
    rows = "SELECT id, xxhash64(id) AS a, xxhash64(-id) AS b FROM range(3000000)"
    small = ["--memory-limit", "40MB", "--threads", "2"]
    lake.pail.sql(f"CREATE TABLE t USING parquet LOCATION '{lake.url}/t' AS {rows}", *small)
    totals = "SELECT sum(id), sum(a % 1000), sum(b % 1000) FROM"
    assert lake.pail.rows(f"{totals} t", *small) == lake.pail.rows(f"{totals} ({rows})")
    assert lake.pail.rows("SELECT a = xxhash64(id) FROM t WHERE id = 2999998") == [(True,)]


def test_the_first_lookup_reads_one_buckets_file(lake):
    lake.create(1000, layout=BUCKETED)
    lake.proxy.requests.clear()
    assert lake.pail.rows("SELECT * FROM t WHERE id = 7") == [(7, 1)]
    assert len([request for request in lake.proxy.requests if lake.is_read(request)]) == 1
    assert len(lake.proxy.requests) <= 15


def is_about_checked_files(request):
    return "_pail/checked" in request.path + request.query.get("prefix", "")


@pytest.mark.parametrize(
    "query",
    ["SELECT * FROM t", "SELECT p, sum(id) FROM t WHERE p > 0 GROUP BY p", "DESCRIBE t"],
)
def test_what_has_no_use_for_buckets_does_not_ask_which_files_are_checked(lake, query):
    lake.create(1000, layout=BUCKETED)
    lake.proxy.requests.clear()
    assert lake.pail.rows(query)
    assert not any(map(is_about_checked_files, lake.proxy.requests))


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM (SELECT id AS k FROM t) WHERE k = 7",
        "SELECT count(*) FROM t a JOIN t b USING (id)",
        "SELECT id, count(*) FROM t GROUP BY id",
    ],
)
def test_the_checked_files_are_fetched_while_the_table_is_listed(lake, query):
    lake.create(1000, layout=BUCKETED)
    asked, overlaps = threading.Event(), []

    def hold_listing(request):
        if is_about_checked_files(request):
            asked.set()
        elif lake.is_listing(request):
            overlaps.append(asked.wait(10))

    lake.proxy.rule = hold_listing
    assert lake.pail.rows(query)
    assert overlaps and all(overlaps)


@pytest.mark.parametrize("form", ["parquet", "delta"])
def test_passing_faults_are_ridden_out(lake, form):
    chance = random.Random(1)
    faults = [Answer(500), Answer(503), DROP, LOSE, TRUNCATE]
    lake.proxy.rule = lambda _: chance.choice(faults) if chance.random() < 0.2 else None
    lake.create(10, form=form)
    lake.pail.sql(APPEND)
    assert lake.summary() == (40, 0)
    lake.pail.sql(OVERWRITE)
    assert lake.summary() == NEW


@pytest.mark.parametrize("form", ["parquet", "delta"])
def test_a_commit_whose_answer_is_lost_counts_once(lake, form):
    lake.create(10, form=form)
    has_struck = lake.once(lake.is_commit, LOSE)
    lake.pail.sql(APPEND)
    assert has_struck()
    assert lake.summary() == (40, 0)


@pytest.mark.parametrize("step", ["is_upload", "is_commit"])
def test_a_failed_write_leaves_the_old_table_and_nothing_else(lake, step):
    lake.create(10)
    before = lake.files()
    lake.proxy.rule = lambda request: Answer(403) if getattr(lake, step)(request) else None
    assert "403" in lake.pail.error(OVERWRITE)
    assert lake.files() == before
    assert lake.leftovers() == []
    assert lake.summary() == OLD


def test_a_writer_killed_before_its_commit_is_never_seen(lake):
    lake.create(10)
    before = lake.data_files()
    with lake.held_at(lake.is_upload, OVERWRITE, action=DROP) as writer:
        assert lake.summary() == OLD
        kill(writer)
    assert lake.data_files() == before
    assert lake.summary() == OLD
    lake.pail.sql(APPEND)
    assert lake.summary() == (40, 0)


def test_a_writer_killed_after_its_commit_is_finished_by_a_query(lake):
    lake.create(10)
    before = set(lake.data_files())
    with lake.held_at(lake.is_publication, OVERWRITE, action=DROP) as writer:
        kill(writer)
    assert not before & set(lake.data_files())
    assert lake.summary() == NEW
    assert len(lake.data_files()) == 2
    assert "_SUCCESS" in lake.files()
    assert lake.leftovers() == []


def test_a_commit_that_arrives_after_its_writer_died_finds_its_files(lake):
    lake.create(10)
    with lake.held_at(lake.is_commit, OVERWRITE) as writer:
        kill(writer)
        assert lake.summary() == OLD
    while not any(path.endswith("log/00000000000000000002") for path in lake.files()):
        time.sleep(0.05)
    assert lake.summary() == NEW


def test_a_writer_that_cannot_learn_the_outcome_says_so_and_removes_nothing(lake):
    lake.create(10)

    def cut_off():
        lake.proxy.rule = lambda _: Answer(400)
        return LOSE

    lake.once(lake.is_commit, cut_off)
    assert "may or may not have been made" in lake.pail.error(OVERWRITE)
    lake.proxy.rule = lambda _: None
    assert lake.summary() == NEW


@pytest.mark.parametrize("part", ["/new-0", "/.lease-"])
def test_a_writer_whose_files_were_deleted_does_not_commit(lake, part):
    lake.create(10)
    with lake.held_at(lambda request: request.path.endswith("/journal"), OVERWRITE) as writer:
        for path in lake.files():
            if part in path:
                lake.remove(f"t/{path}")
    assert "another program removed" in writer.communicate()[1]
    assert lake.summary() == OLD


def test_queries_that_finish_a_dead_writers_work_together_all_see_it(lake):
    lake.create(10, layout=BUCKETED)
    with lake.held_at(lake.is_publication, OVERWRITE, action=DROP) as writer:
        kill(writer)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lake.summary, ["t"] * 4)) == [NEW] * 4
    assert lake.summary() == NEW


def test_a_query_reads_its_version_through_an_overwrite(lake):
    lake.create(10)
    with lake.held_at(lake.is_read, "SELECT count(id), min(id) FROM t") as reader:
        lake.pail.sql(OVERWRITE)
        assert lake.summary() == NEW
    assert reader.communicate()[0].split()[-1] == "10,0"
    assert lake.leftovers() == []


@pytest.mark.parametrize("form", ["parquet", "delta"])
def test_appends_that_race_all_land(lake, form):
    lake.create(10, form=form)
    writers = [lake.pail.start("sql", APPEND, stderr=subprocess.PIPE) for _ in range(4)]
    outcomes = [(writer.communicate()[1], writer.returncode) for writer in writers]
    assert [status for _, status in outcomes] == [0] * 4, outcomes
    assert lake.summary() == (130, 0)


def test_of_two_overwrites_the_second_to_commit_fails(lake):
    lake.create(10)
    with lake.held_at(lake.is_commit, OVERWRITE.replace("130", "150")) as loser:
        lake.pail.sql(OVERWRITE)
    assert "another writer" in loser.communicate()[1]
    assert lake.summary() == NEW
    assert lake.leftovers() == []


def test_a_lease_is_renewed_while_its_writer_lives_and_ends_when_that_stalls(lake):
    lake.create(10)
    brief = ["--conf", "pail.leaseSeconds=2"]
    with lake.held_at(lake.is_upload, APPEND, *brief) as slow:
        time.sleep(3)
    assert slow.wait() == 0, slow.communicate()
    with lake.held_at(lake.is_upload, OVERWRITE, *brief) as stalled:
        stalled.send_signal(signal.SIGSTOP)
    time.sleep(5.2)
    lake.pail.sql(APPEND)
    assert not [path for path in lake.files() if path.startswith("_pail/leases/")]
    stalled.send_signal(signal.SIGCONT)
    assert "pail.leaseSeconds" in stalled.communicate()[1]
    assert lake.summary() == (70, 0)
    assert lake.leftovers() == []


@pytest.mark.parametrize(
    ("step", "script"), [("is_read", "SELECT * FROM t"), ("is_upload", APPEND)]
)
def test_ctrl_c_ends_a_request_that_hangs(lake, step, script):
    lake.create(10)
    with lake.held_at(getattr(lake, step), script, action=HANG) as process:
        process.send_signal(signal.SIGINT)
    assert process.wait(timeout=20) != 0
    assert lake.leftovers() == []
    assert lake.summary() == OLD


def test_a_missing_path_is_named(lake):
    assert f"{lake.url}/nothing does not exist" in lake.pail.error(
        f"SELECT * FROM {lake.table('nothing')}"
    )


def test_a_delta_table_is_optimized_vacuumed_and_read_at_an_old_version(lake):
    lake.create(10, form="delta")
    lake.pail.sql(f"{APPEND}; OPTIMIZE t")
    assert lake.summary("t VERSION AS OF 0") == OLD
    lake.pail.sql(
        "SET spark.databricks.delta.retentionDurationCheck.enabled=false; VACUUM t RETAIN 0 HOURS"
    )
    assert len(lake.data_files()) == 2
    assert lake.summary(lake.table(form="delta")) == (40, 0)
