"""The examples in the manual, and a directory with the files and tables that they speak of."""

import gzip
import re
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

ROOT = Path(__file__).resolve().parents[2]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}

# The examples under these headings are left to tests/slow.
SECTIONS_WITH_SERVERS = ["On a Spark cluster", "Remote locations", "Hive Metastore"]

# So are the blocks that start like this, which build or install pail.
INSTALLING = ("make", "cmake ", "cc ", "python3 -m venv ")

TXNS = """
SELECT id AS txn_id, id * 7 % 500 AS account_id, CAST(id % 900 / 7 AS DECIMAL(12,2)) AS amount,
  element_at(array('Delhi', 'Pune', 'Goa'), CAST(id % 3 AS INT) + 1) AS branch,
  date_add(DATE'2025-01-01', CAST(id % 120 AS INT)) AS txn_date
FROM range(6000)"""
ACCOUNTS = "SELECT id AS account_id, concat('s', id % 4) AS segment FROM range(500)"
EVENTS = """
SELECT id, id % 50 AS user_id, timestamp_seconds(id * 999) AS ts, CAST(id % 3 AS INT) AS day
FROM range(900)"""
BUCKETED = "CLUSTERED BY (account_id) SORTED BY (account_id) INTO 128 BUCKETS"
BANK = f"""
CREATE DATABASE bank;
CREATE TABLE bank.txns USING parquet PARTITIONED BY (branch) {BUCKETED} AS {TXNS};
"""

# What a page takes for granted, beyond the files.
TABLES = {
    "c.md": f"CREATE TABLE txns USING parquet AS {TXNS}",
    "choosing-a-layout.md": BANK,
    "python.md": f"CREATE DATABASE bank; CREATE TABLE bank.accounts USING parquet AS {ACCOUNTS}",
    "spark.md": BANK,
    "sql.md": BANK,
}


def blocks(page, *languages, section=None):
    """(language, text) of each fenced block of one section, or else of all that need no server."""
    return [
        block
        for part in re.split(r"^## ", PAGES[page].read_text(), flags=re.M)
        for heading in [part.partition("\n")[0]]
        if (heading == section if section else heading not in SECTIONS_WITH_SERVERS)
        for block in re.findall(r"^```(\w+)\n(.*?)^```", part, re.M | re.S)
        if block[0] in languages
    ]


def examples(page, section=None):
    found = blocks(page, "sql", "sh", "python", section=section)
    return [(language, text) for language, text in found if not text.startswith(INSTALLING)]


def put_on_path(pail, warehouse):
    pail.warehouse = pail.directory / warehouse
    pail.env |= {
        "PAIL_WAREHOUSE": str(pail.warehouse),
        "PATH": f"{pail.binary.parent}:{pail.env['PATH']}",
    }


def prepare(pail, page):
    directory = pail.directory
    put_on_path(pail, "lake")
    folders = {"raw/transactions": TXNS, "raw/accounts": ACCOUNTS, "more": EVENTS}
    script = [
        f"INSERT OVERWRITE DIRECTORY '{name}' USING parquet {rows}"
        for name, rows in folders.items()
    ]
    for name in "events", "orders":
        script.append(f"CREATE TABLE delta.`{directory}/delta/{name}` USING delta AS {EVENTS}")
    pail.sql(";".join([*script, TABLES.get(page, "")]))

    txns = pail.sql(TXNS, "--format", "csv")
    files = {
        "dump.txt": b"1,\\N\n2,b\n",
        "events.csv": pail.sql(EVENTS, "--format", "csv").encode(),
        "events/a.json": b'{"payload": {"user": {"id": 7}}}\n',
        "exports/2025-01.csv.gz": gzip.compress(txns.encode()),
        "queries.sql": b"SELECT sum(amount) FROM txns WHERE account_id = 7;",
        "report.sql": b"SELECT count(*) FROM parquet.`raw/transactions`;",
        "today.csv": txns.encode(),
    }
    for name, contents in files.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_bytes(contents)
    (directory / "ticks").mkdir()
    pq.write_table(
        pa.table({"at": pa.array([1], pa.timestamp("ns"))}), directory / "ticks/a.parquet"
    )


def run_program(pail, *command):
    options = {"cwd": pail.directory, "env": pail.env, "stdin": subprocess.DEVNULL}
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"
    return done.stdout


def run_page(pail, page, section=None, places=None, after=""):
    """Runs the blocks in order, and Python's last, as one program that ends with `after`.

    `places` maps the addresses in the text to this test's. Returns all that was printed.
    """
    places = {
        "/data/pail-warehouse": pail.warehouse,
        "`lake/": "`delta/",
        "`/lake/": f"`{pail.directory}/delta/",
        " /lake/": " delta/",
    } | (places or {})
    printed, program = "", ""
    for language, text in examples(page, section):
        for written, real in places.items():
            text = text.replace(written, str(real))
        if language == "sql":
            printed += pail.sql(text)
        elif language == "sh":
            printed += run_program(pail, "bash", "-e", "-o", "pipefail", "-c", text)
        else:
            program += text
    if program:
        printed += run_program(pail, sys.executable, "-c", program + after)
    return printed
