"""Reads MovieLens 100K or ml-latest-small into the same two frames."""

from pathlib import Path

import pandas as pd

from recmetrics_spark import InputError

_RATING_COLUMNS = ["user_id", "item_id", "rating", "timestamp"]
_FIRST_GENRE_FLAG = 5


def read_movielens(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The ratings, and each film's `genres` joined by `|`."""
    if (folder / "ratings.csv").exists() and (folder / "movies.csv").exists():
        ratings = pd.read_csv(folder / "ratings.csv", header=0, names=_RATING_COLUMNS)
        films = pd.read_csv(folder / "movies.csv", header=0, names=["item_id", "title", "genres"])
        return ratings, films[["item_id", "genres"]].replace("(no genres listed)", "")
    if (folder / "u.data").exists() and (folder / "u.item").exists():
        ratings = pd.read_csv(folder / "u.data", sep="\t", names=_RATING_COLUMNS)
        films = pd.read_csv(folder / "u.item", sep="|", header=None, encoding="ISO-8859-1", quoting=3)
        genres = ["|".join(map(str, flags.nonzero()[0])) for flags in films.to_numpy()[:, _FIRST_GENRE_FLAG:]]
        return ratings, pd.DataFrame({"item_id": films[0], "genres": genres})
    raise InputError(f"{folder} holds neither ratings.csv and movies.csv nor u.data and u.item. Unzip MovieLens there.")
