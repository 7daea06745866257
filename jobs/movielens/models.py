"""The study's three models. Spark's ALS learns the factors; MovieLens is small enough to score in NumPy."""

import tempfile

import numpy as np
import pandas as pd
from pyspark.ml.recommendation import ALS
from pyspark.sql import DataFrame, SparkSession

LIST_LENGTH = 25
LIKED_ABOVE = 3
_PROFILE_DIMENSIONS = 5
_PROFILE_WEIGHT = 0.5


def recommendations(history: pd.DataFrame, films: pd.DataFrame, spark: SparkSession) -> dict[str, pd.DataFrame]:
    """Each model's lists for every user of history, without the films that the user has rated."""
    liked = history[history.rating > LIKED_ABOVE]
    popularity = history.item_id.map(liked.item_id.value_counts()).fillna(1)
    baseline = _als_scores(history, spark)
    affinity = _genre_affinity(liked, films, baseline)
    scores = {
        "baseline": baseline,
        "profiles": (1 - _PROFILE_WEIGHT) * _standardised(baseline) + _PROFILE_WEIGHT * _standardised(affinity),
        "normalised": _als_scores(history.assign(rating=history.rating / (np.log2(popularity) + 2)), spark),
    }
    is_rated = pd.crosstab(history.user_id, history.item_id) > 0
    return {model: _best_unrated(each.mask(is_rated)) for model, each in scores.items()}


def _als_scores(ratings: pd.DataFrame, spark: SparkSession) -> pd.DataFrame:
    """Users by films. A rating is the confidence of an implicit preference, as an event's value is."""
    rows = spark.createDataFrame(ratings[["user_id", "item_id", "rating"]])
    als = ALS(userCol="user_id", itemCol="item_id", implicitPrefs=True, seed=0, numUserBlocks=2, numItemBlocks=2)
    with tempfile.TemporaryDirectory() as folder:
        spark.sparkContext.setCheckpointDir(folder)  # else ALS's lineage can overflow the JVM's stack
        model = als.setCheckpointInterval(3).fit(rows)
        return _matrix(model.userFactors) @ _matrix(model.itemFactors).T


def _matrix(factors: DataFrame) -> pd.DataFrame:
    return pd.DataFrame.from_dict({row.id: row.features for row in factors.collect()}, orient="index").sort_index()


def _genre_affinity(liked: pd.DataFrame, films: pd.DataFrame, like: pd.DataFrame) -> pd.DataFrame:
    """Each user's genre counts, reduced by PCA, times each film's genres in the same components."""
    genres = films.set_index("item_id").genres.str.get_dummies("|").reindex(like.columns, fill_value=0)
    counts = genres.loc[liked.item_id].groupby(liked.user_id.to_numpy()).sum().reindex(like.index, fill_value=0)
    centred = counts - counts.mean()
    components = np.linalg.svd(centred, full_matrices=False)[2][:_PROFILE_DIMENSIONS].T
    return (centred @ components) @ (genres @ components).T


def _standardised(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.sub(scores.mean(axis=1), axis=0).div(scores.std(axis=1), axis=0).fillna(0)


def _best_unrated(scores: pd.DataFrame) -> pd.DataFrame:
    items = [row.dropna().nlargest(LIST_LENGTH).index.tolist() for _, row in scores.iterrows()]
    return pd.DataFrame({"user_id": scores.index, "items": items})
