"""`pyspark.sql`, run by pail. docs/python.md lists what is here, docs/spark.md what differs."""

from pail.sql import functions, types
from pail.sql.catalog import Catalog
from pail.sql.column import Column
from pail.sql.conf import RuntimeConfig
from pail.sql.dataframe import DataFrame
from pail.sql.group import GroupedData
from pail.sql.na import DataFrameNaFunctions
from pail.sql.readwriter import DataFrameReader, DataFrameWriter, DataFrameWriterV2
from pail.sql.session import SparkSession
from pail.sql.stat import DataFrameStatFunctions
from pail.sql.types import Row
from pail.sql.window import Window, WindowSpec

__all__ = [
    "Catalog",
    "Column",
    "DataFrame",
    "DataFrameNaFunctions",
    "DataFrameReader",
    "DataFrameStatFunctions",
    "DataFrameWriter",
    "DataFrameWriterV2",
    "GroupedData",
    "Row",
    "RuntimeConfig",
    "SparkSession",
    "Window",
    "WindowSpec",
    "functions",
    "types",
]
