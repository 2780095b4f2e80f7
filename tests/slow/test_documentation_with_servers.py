"""The manual's examples that need a metastore, S3, HDFS or Spark."""

import sys

import pytest
from doc_examples import EVENTS, TXNS, prepare, run_page
from metastore_server import Metastore
from s3_server import BUCKET, WRITER, isolated_environment
from servers import LOOPBACK


@pytest.fixture
def pail(pail):
    """One that knows of no real account, and whose Spark stays on loopback."""
    own = {name: pail.env[name] for name in ("PAIL_HISTORY", "TZ", "AWS_ENDPOINT_URL")}
    pail.env = isolated_environment(pail.directory / "home") | own
    pail.env |= {
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_CONF_DIR": str(pail.directory),
        "SPARK_LOCAL_IP": LOOPBACK,
    }
    configure_spark(pail, {"master": "local[2]", "driver.host": LOOPBACK, "ui.enabled": "false"})
    return pail


def configure_spark(pail, settings):
    with open(pail.directory / "spark-defaults.conf", "a") as file:
        file.writelines(f"spark.{name} {value}\n" for name, value in settings.items())


def test_metastore(pail):
    prepare(pail, "storage.md")
    (pail.directory / "hive").mkdir()
    with Metastore(pail.directory / "hive") as server:
        count = "print(spark.table('bank.txns').count())"
        places = {"thrift://host:9083": server.uri}
        printed = run_page(pail, "storage.md", "Hive Metastore", places, count)
    assert printed.split()[-1] == "6000"


def test_storage(pail, s3_server, hdfs_server):
    prepare(pail, "storage.md")
    pail.env["AWS_ENDPOINT_URL"] = s3_server.url
    profile = pail.directory / "home/.aws/credentials"
    profile.parent.mkdir()
    profile.write_text(
        "[lake]\naws_access_key_id = {}\naws_secret_access_key = {}\n".format(*WRITER)
    )
    s3_server.put("manual/raw/a.csv", (pail.directory / "today.csv").read_bytes())
    places = {
        "s3://lake/": f"s3://{BUCKET}/manual/",
        "/etc/hadoop/conf": hdfs_server.conf_directory,
    }
    assert "Pune" in run_page(pail, "storage.md", "Remote locations", places)


def test_cluster(pail, s3_server):
    prepare(pail, "spark.md")
    pail.env |= s3_server.variables()
    root = f"s3://{BUCKET}/manual-cluster/"
    pail.sql(
        f"INSERT OVERWRITE DIRECTORY '{root}raw/txns' USING parquet {TXNS};"
        f"CREATE TABLE events USING delta AS {EVENTS}"
    )
    configure_spark(pail, {"sql.warehouse.dir": pail.warehouse, "pail.cluster.minStageSize": 0})
    run_page(pail, "spark.md", "On a Spark cluster", {"s3://lake/": root})
    assert "INTO 2048 BUCKETS" in pail.sql("SHOW CREATE TABLE txns")
    assert pail.value("SELECT count(*) FROM txns") == 6000
