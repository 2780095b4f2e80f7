"""A place of one test's own on a real server, and a pail that reaches it through a FaultProxy."""

import contextlib
import subprocess
import threading
import uuid

from fault_proxy import FaultProxy
from hdfs_server import write_site
from s3_server import BUCKET, isolated_environment


class Lake:
    """`url` is the place. Subclasses say what is in it, and what each request is for."""

    def __init__(self, pail, server, port):
        self.pail = pail
        self.server = server
        self.name = uuid.uuid4().hex[:8]
        self.proxy = FaultProxy(port)
        own = {name: pail.env[name] for name in ("PAIL_WAREHOUSE", "PAIL_HISTORY", "TZ")}
        self.home = pail.directory / "home"
        pail.env = isolated_environment(self.home) | own

    def table(self, name="t", form="parquet"):
        return f"{form}.`{self.url}/{name}`"

    def create(self, rows, name="t", form="parquet", layout="PARTITIONED BY (p)"):
        """Its rows are (id, p), and p is one of two values."""
        location = f"LOCATION '{self.url}/{name}'"
        self.pail.sql(f"CREATE TABLE {name} USING {form} {layout} {location} AS {numbers(0, rows)}")

    def summary(self, table="t"):
        """(count, least id)"""
        return self.pail.rows(f"SELECT count(*), min(id) FROM {table}")[0]

    def data_files(self, name="t"):
        return [path for path in self.files(name) if path.endswith(".parquet")]

    def leftovers(self, name="t"):
        """What a table at rest has no need of."""
        log = [path for path in self.files(name) if path.startswith("_pail/log/")]
        rest = ("_pail/changes/", "_pail/leases/")
        return log[:-1] + [path for path in self.files(name) if path.startswith(rest)]

    def once(self, matches, action):
        """The first request that matches meets with `action`, or with what that returns."""
        first = threading.Lock()

        def rule(request):
            if matches(request) and first.acquire(blocking=False):
                return action() if callable(action) else action
            return None

        self.proxy.rule = rule
        return first.locked

    @contextlib.contextmanager
    def held_at(self, matches, script, *arguments, action=None):
        """Gives a running pail whose first matching request waits for the block to end."""
        arrived, released = threading.Event(), threading.Event()

        def hold():
            arrived.set()
            released.wait()
            return action

        self.once(matches, hold)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = self.pail.start("sql", script, "--format", "csv", *arguments, **pipes)
        try:
            while not arrived.wait(0.05):
                assert process.poll() is None, process.communicate()
            yield process
        except BaseException:
            process.kill()
            raise
        finally:
            released.set()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.proxy.close()


def numbers(first, end):
    return f"SELECT id, CAST(id % 2 AS INT) AS p FROM range({first}, {end})"


def kill(process):
    process.kill()
    process.communicate()


class S3Lake(Lake):
    def __init__(self, pail, server):
        super().__init__(pail, server, server.port)
        self.url = f"s3://{BUCKET}/{self.name}"
        pail.env |= server.variables(self.proxy.url)

    def files(self, name="t"):
        return self.server.keys(f"{self.name}/{name}/")

    def put(self, name, contents):
        self.server.put(f"{self.name}/{name}", contents)

    def remove(self, path):
        self.server.client.delete_object(Bucket=BUCKET, Key=f"{self.name}/{path}")

    def leftovers(self, name="t"):
        return super().leftovers(name) + self.server.uploads(f"{self.name}/{name}/")

    @staticmethod
    def is_commit(request):
        in_log = "/_pail/log/0" in request.path or "/_delta_log/0" in request.path
        return request.method == "PUT" and in_log

    @staticmethod
    def is_upload(request):
        return request.method == "PUT" and request.path.endswith(".parquet")

    @staticmethod
    def is_publication(request):
        return request.method == "POST" and "uploadId" in request.query

    @staticmethod
    def is_read(request):
        return request.path.endswith(".parquet") and "range" in request.headers

    @staticmethod
    def is_listing(request):
        """Of the table t. A look at whether a directory exists asks for only two keys."""
        return request.query.get("prefix", "").endswith("/t/") and request.query["max-keys"] != "2"


class HdfsLake(Lake):
    """Only the name node is behind the proxy."""

    def __init__(self, pail, server):
        super().__init__(pail, server, server.http_port)
        self.url = f"{server.url}/{self.name}"
        self.site = {
            "fs.defaultFS": server.url,
            "dfs.namenode.http-address": self.proxy.url.removeprefix("http://"),
            "dfs.replication": 1,
        }
        self.configure(self.site)
        pail.env |= {"HADOOP_CONF_DIR": str(self.home), "HADOOP_USER_NAME": "ana"}

    def configure(self, settings):
        write_site(self.home / "hdfs-site.xml", settings)

    def files(self, name="t"):
        found = self.server.walk(f"/{self.name}")
        paths = (path for path, status in found.items() if status["type"] == "FILE")
        return sorted(
            path.removeprefix(f"{name}/") for path in paths if path.startswith(f"{name}/")
        )

    def remove(self, path):
        self.server.call("DELETE", f"/{self.name}/{path}", "DELETE")

    @staticmethod
    def is_commit(request):
        destination = request.query.get("destination", "")
        return "/_pail/log/0" in destination or "/_delta_log/0" in destination

    @staticmethod
    def is_upload(request):
        is_data = "/new-" in request.path or request.path.endswith(".parquet")
        return request.query["op"] == "CREATE" and is_data

    @staticmethod
    def is_publication(request):
        return request.query["op"] == "RENAME" and "/new-" in request.path

    @staticmethod
    def is_read(request):
        return request.query["op"] == "OPEN" and request.path.endswith(".parquet")

    @staticmethod
    def is_listing(request):
        return request.query["op"].startswith("LISTSTATUS") and request.path.endswith("/t")
