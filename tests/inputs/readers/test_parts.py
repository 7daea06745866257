"""Parts whose columns have drifted apart, and Parquet as its writers give it."""

import datetime
import re
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from recmetrics_spark import InputError
from tests.inputs.readers.support import columns, read, read_all, showing, write

pytestmark = pytest.mark.usefixtures("spark")

BIG = 2**53 + 1
NOON = datetime.datetime(2026, 3, 1, 12)
SECONDS = 1_772_366_400
FIRST = {"user_id": ["u"], "item_id": [1], "is_click": [1], "rating": [4], "note": ["x"]}
SECOND = {"isClick": [0], "item_id": [BIG], "user_id": ["v"], "extra": ["y"]}
WRITERS = {
    "parquet": pd.DataFrame.to_parquet,
    "orc": pd.DataFrame.to_orc,
    "csv": lambda rows: rows.to_csv(index=False),
    "json": lambda rows: rows.to_json(orient="records", lines=True),
}
NARROW = {
    "user_id": pa.array([7], pa.uint8()),
    "items": pa.array([[1]], pa.list_(pa.int32())),
    "at": pa.array([NOON], pa.timestamp("ns")),
    "event": pa.array(["click"]).dictionary_encode(),
    "_metadata": [{"file_path": "mine"}],
    "price": [Decimal("1.5")],
    "note": [1],
}
WIDE = {"user_id": ["w"], "items": [[BIG]], "at": [NOON], "event": ["buy"], "price": [2], "note": [["x"]]}
# Each with the SQL that shows it, and what that gives.
TYPES = {
    "tags['a']": (pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())), "1"),
    "big": (pa.array([2**64 - 1], pa.uint64()), str(2**64 - 1)),
    "day": (pa.array([NOON.date()], pa.date64()), "2026-03-01"),
    "hex(bytes)": (pa.array([b"ab"], pa.binary(2)), "6162"),
    "large[0]": (pa.array([["a"]], pa.large_list(pa.large_string())), "a"),
    "nothing": (pa.array([None]), "null"),
    "naive": (pa.array([NOON], pa.timestamp("s")), "2026-03-01 12:00:00"),
    "unix_seconds(zoned)": (pa.array([SECONDS], pa.timestamp("s", "Asia/Tokyo")), str(SECONDS)),
}


@pytest.fixture(scope="module")
def found(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    sources = {}
    for format, writer in WRITERS.items():
        files = {f"dt={n}/p{n}.{format}": writer(pd.DataFrame(rows)) for n, rows in enumerate([FIRST, SECOND])}
        sources[format] = showing("user_id", "item_id", "is_click", "rating", "dt", path=write(folder / format, files))
    widened = write(folder / "widened", {"a.parquet": NARROW, "b.parquet": WIDE})
    sqls = ["user_id", "items[0]", "unix_seconds(at)", "event", "price", "_metadata.file_path"]
    sources["widened"] = showing(*sqls, path=widened)
    typed = {re.findall(r"[a-z_]{2,}", sql)[-1]: values for sql, (values, _) in TYPES.items()}
    sources["types"] = showing(*TYPES, path=write(folder / "types", {"a.parquet": typed}))
    pq.write_table(pa.table({"at": [NOON]}), folder / "old.parquet", use_deprecated_int96_timestamps=True)
    sources["int96"] = showing("unix_seconds(at)", path=folder / "old.parquet")
    return read_all(sources)


@pytest.mark.parametrize("format", WRITERS)
def test_a_respelled_column_is_joined_and_a_missing_one_is_named_if_it_is_used(found, format):
    assert found.items[format] == ["u 1 1 4 0", f"v {BIG} 0 null 1"]
    (warning,) = found.about(f"p1.{format},")
    assert "`rating` is missing from" in warning


def test_types_are_widened_and_nanoseconds_need_no_setting(found):
    assert found.items["widened"] == [f"7 1 {SECONDS} click 1.5 mine", f"w {BIG} {SECONDS} buy 2.0 null"]


def test_the_types_of_parquet_keep_their_values(found):
    assert found.items["types"] == [" ".join(text for _, text in TYPES.values())]
    assert found.items["int96"] == [str(SECONDS)]


@pytest.mark.parametrize(("one", "other"), [(1, [1]), (0.5, "a"), (NOON, "a"), ({"a": 1}, {"a": "b"})])
def test_a_used_column_with_no_common_type_names_the_files(tmp_path, one, other):
    write(tmp_path, {"a.parquet": columns("a", rank=one), "b.parquet": columns("b", rank=other)})
    with pytest.raises(InputError, match=r"`rank` is \S+ in \S+a.parquet, but \S+ in \S+b.parquet"):
        read(tmp_path)


def test_a_part_with_no_header_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"header of \S+b\.csv differs"):
        read(write(tmp_path, {"a.csv": "user_id,item_id\nu,a\n", "b.csv": "v,b\n"}))


def test_an_error_about_bad_rows_names_the_part_that_caused_them(tmp_path):
    with pytest.raises(InputError, match=r"`item_id` is missing from \S+b\.parquet"):
        read(write(tmp_path, {"a.parquet": columns("a"), "b.parquet": {"user_id": ["u"], "score": [1]}}))
