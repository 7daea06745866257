from pathlib import Path

import pandas as pd
import pytest

from recmetrics_spark.store import large_tables
from recmetrics_spark.store.large_tables import with_text_ids, write_parquet


def test_a_large_table_is_written_in_parts_with_only_its_ids_as_text(spark, tmp_path):
    frame = spark.range(0, 8, 1, 4).selectExpr("id as k", "id / 2 as value", "2d as any_other")
    folder = tmp_path / "results [a]"
    parts = write_parquet(with_text_ids(frame, ["K"]), 1_000_000, str(folder))
    assert len(parts) == 2
    stored = pd.concat(pd.read_parquet(folder / part) for part in parts)
    assert sorted(stored.to_numpy().tolist()) == [[str(n), n / 2, 2.0] for n in range(8)]


@pytest.mark.portable
def test_a_local_master_counts_as_this_machine_only_if_it_sees_our_files(spark, monkeypatch):
    assert large_tables._runs_here(spark)
    monkeypatch.setattr(large_tables, "write_empty", lambda columns, folder: Path(folder).rmdir())
    assert not large_tables._runs_here(spark)
