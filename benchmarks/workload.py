"""Writes the simulated workloads as Parquet: seeded, Zipf-shaped and shuffled.

recommendations  user_id, item_id, score       distinct items, no tied scores
interactions     user_id, item_id, relevance   about 5 items a user, grades 1 to 4
history          user_id, item_id              about 20 items a user
catalog          item_id, genres               100,000 items, each in 1 to 3 of 19 genres
"""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

FOLDER = Path(__file__).parent / "data"
_ITEMS, _GENRES, _ROWS_PER_FILE = 100_000, 19, 1_250_000


@dataclass(frozen=True)
class Workload:
    name: str
    users: int = 400_000
    length: int = 25
    text_ids: bool = False
    # Under skew, item 0 is in every list, and one more user has a list of this many rows.
    giant_list: int = 0

    @property
    def rows(self) -> int:
        return self.users * self.length + self.giant_list

    def path(self, input_name: str) -> str:
        if not (FOLDER / self.name / "done").exists():
            with ProcessPoolExecutor(1) as pool:  # keeps its memory out of the driver's peak
                pool.submit(self._write).result()
        return str(FOLDER / self.name / input_name)

    def _write(self) -> None:
        random, step = np.random.default_rng(7), _ROWS_PER_FILE // self.length
        for part, first in enumerate(range(0, self.users, step)):
            for name, columns in self._logs(random, np.arange(first, min(first + step, self.users))).items():
                self._write_part(name, f"{part:04}", random, columns)
        if self.giant_list:
            items, owner = np.arange(self.giant_list), np.full(self.giant_list, self.users)
            giant = {"user_id": owner, "item_id": items, "score": random.random(self.giant_list)}
            self._write_part("recommendations", "giant", random, giant)
            clicks = {"user_id": owner[::10], "item_id": items[::10], "relevance": items[::10] % 4 + 1}
            self._write_part("interactions", "giant", random, clicks)
        genres = [random.choice(_GENRES, random.integers(1, 4), replace=False) for _ in range(_ITEMS)]
        joined = np.array(["|".join(f"g{genre}" for genre in each) for each in genres])
        self._write_part("catalog", "0000", random, {"item_id": np.arange(_ITEMS), "genres": joined})
        (FOLDER / self.name / "done").touch()

    def _logs(self, random: np.random.Generator, users: np.ndarray) -> dict[str, dict[str, np.ndarray]]:
        def zipf(shape: int | tuple[int, int]) -> np.ndarray:
            return (np.exp(random.random(shape) * np.log(_ITEMS)) - 1).astype(np.int64)

        def distinct(owners: np.ndarray, items: np.ndarray) -> dict[str, np.ndarray]:
            keys = np.unique(owners * _ITEMS + items)
            return {"user_id": keys // _ITEMS, "item_id": keys % _ITEMS}

        steps = np.arange(self.length)
        shown = (np.sort(zipf((len(users), self.length)), axis=1) + steps).clip(max=_ITEMS - self.length + steps)
        if self.giant_list:
            shown[:, 0] = 0
        shown, owner = random.permuted(shown, axis=1), np.repeat(users, self.length)
        score = (self.length - steps + random.random(shown.shape) / 2) / self.length
        hit = (random.random(shown.shape) < 0.25 / (1 + steps) ** 0.7).ravel()
        other = np.repeat(users, 1 + random.poisson(3, len(users)))
        events = distinct(np.concatenate([owner[hit], other]), np.concatenate([shown.ravel()[hit], zipf(len(other))]))
        past = np.repeat(users, random.geometric(1 / 22, len(users)))
        return {
            "recommendations": {"user_id": owner, "item_id": shown.ravel(), "score": score.ravel()},
            "interactions": events | {"relevance": random.integers(1, 5, len(events["user_id"]))},
            "history": distinct(past, zipf(len(past))),
        }

    def _write_part(self, name: str, part: str, random: np.random.Generator, columns: dict[str, np.ndarray]) -> None:
        order = random.permutation(len(columns["item_id"]))
        arrays = {column: pa.array(values[order]) for column, values in columns.items()}
        for column in {"user_id", "item_id"} & arrays.keys() if self.text_ids else ():
            arrays[column] = pc.binary_join_element_wise(column[:4], arrays[column].cast(pa.string()), "-")
        (FOLDER / self.name / name).mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(arrays), FOLDER / self.name / name / f"part-{part}.parquet")


STANDARD = Workload("standard")
TEXT_IDS = Workload("text-ids", text_ids=True)
CANDIDATES = Workload("1000-candidates", users=10_000, length=1_000)
SKEWED = Workload("skewed", giant_list=1_000_000)
TENFOLD = Workload("tenfold", users=4_000_000)
TINY = Workload("tiny", users=100)
THOUSAND = Workload("thousand", users=1_000)
