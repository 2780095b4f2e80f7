"""Asks Spark the questions in questions.py, and writes its answers for test_spark_values.

    python regenerate.py                  a sample of each group, into spark_answers.tsv
    python regenerate.py --all FILE       all of them; run the test with PAIL_ANSWERS=FILE

It needs pyspark and a JDK.
"""

import argparse
import os
import random
import re
import subprocess
import tempfile
from pathlib import Path

import pyspark
from questions import GROUPS

HERE = Path(__file__).resolve().parent
SAMPLE_PER_GROUP = 350

# Where pail differs on purpose, as docs/spark.md lists.
DIFFERENCES = [
    # Spark wraps around or saturates; pail raises.
    r"CAST\('106751992' AS INTERVAL DAY\)",
    r"CAST\(-?9\d{15,}(L|BD|\.9) AS TIMESTAMP\)",
    # Spark refuses; pail gives the plain answer.
    r"unix_date\((TIMESTAMP|')",
    r"unix_(seconds|millis|micros)\((DATE|')",
    r"timestamp_seconds\('",
    r"timestampdiff\(DAYOFYEAR",
    r"-6955399154612247876036259181e-0.* % ",  # a remainder whose quotient is huge
]


def question_lines(everything):
    for group in GROUPS:
        pairs = [item if isinstance(item, tuple) else ("UTC", item) for item in group()]
        lines = list(dict.fromkeys("\t".join(pair) for pair in pairs))
        lines = [line for line in lines if not re.search("|".join(DIFFERENCES), line)]
        if not everything and len(lines) > SAMPLE_PER_GROUP:
            chosen = set(random.Random(0).sample(lines, SAMPLE_PER_GROUP))
            lines = [line for line in lines if line in chosen]
        yield from lines


def ask_spark(lines, answers):
    jars = Path(pyspark.__path__[0]) / "jars" / "*"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "questions").write_text("\n".join(lines), encoding="utf-8")
        command = [
            "java",
            "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-cp",
            jars,
            HERE / "AskSpark.java",
            "questions",
            answers,
        ]
        subprocess.run(
            command, cwd=folder, env={**os.environ, "SPARK_LOCAL_IP": "127.0.0.1"}, check=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", type=Path, metavar="FILE")
    path = parser.parse_args().all
    ask_spark(question_lines(path is not None), (path or HERE / "spark_answers.tsv").resolve())


if __name__ == "__main__":
    main()
