"""A simulated shop. Users like some categories; a model is as good as its estimate of that liking."""

import datetime

import numpy as np
import pandas as pd

_CATEGORIES = ["books", "games", "garden", "kitchen", "music", "outdoor", "pets", "sports", "tools", "toys"]
_EVENTS = {"view": 0.25, "click": 0.45, "share": 0.05, "add_to_cart": 0.15, "order": 0.1}
_ITEMS, _USERS, _NEW_USERS, _SESSIONS, _LIST_LENGTH = 600, 1_000, 150, 1_500, 25
_PAST_EVENTS, _EVENTS_PER_SESSION = 15, 5
# How much noise blurs each model's view of what a user likes.
_NOISE = {"current": 1.0, "challenger": 0.7}
_DRIFTED_NOISE = {"current": 1.6, "challenger": 0.7}


class Shop:
    def __init__(self, seed: int) -> None:
        self._random = random = np.random.default_rng(seed)
        self._items = np.array([f"sku-{number:04}" for number in range(_ITEMS)])
        self._users = np.array([f"user-{number:04}" for number in range(_USERS)])
        self._tags = random.random((_ITEMS, len(_CATEGORIES))) < 0.06
        self._tags[np.arange(_ITEMS), random.integers(len(_CATEGORIES), size=_ITEMS)] = True
        self._fame = -0.7 * np.log(np.arange(1, _ITEMS + 1))
        tastes = random.dirichlet(np.full(len(_CATEGORIES), 0.2), _USERS)
        self._liking = 7 * tastes @ self._tags.T + self._fame
        self._past = self._choices(np.arange(_NEW_USERS, _USERS), _PAST_EVENTS)
        # Few people want again what they already have.
        self._liking[np.arange(_NEW_USERS, _USERS)[:, None], self._past] -= 2

    def catalog(self) -> pd.DataFrame:
        categories = ["|".join(np.array(_CATEGORIES)[tags]) for tags in self._tags]
        return pd.DataFrame({"item_id": self._items, "categories": categories})

    def history(self) -> pd.DataFrame:
        users = np.repeat(self._users[_NEW_USERS:], _PAST_EVENTS)
        return pd.DataFrame({"user_id": users, "item_id": self._items[self._past].ravel()})

    def night(self, date: datetime.date, drifted: bool) -> dict[str, pd.DataFrame]:
        """Both models rank for every session, and the session's events do not depend on either."""
        random = self._random
        users = random.integers(_USERS, size=_SESSIONS)
        sessions = pd.DataFrame(
            {
                "session_id": [f"{date:%m%d}-{number:04}" for number in range(_SESSIONS)],
                "user_id": self._users[users],
                "device": random.choice(["phone", "desktop", "tablet"], _SESSIONS, p=[0.55, 0.35, 0.1]),
            }
        )
        # A model knows nothing of a new user, and falls back on fame.
        known = np.where((users < _NEW_USERS)[:, None], self._fame, self._liking[users])
        lists = []
        for model, noise in (_DRIFTED_NOISE if drifted else _NOISE).items():
            scores = known + noise * random.standard_normal(known.shape)
            best = np.argsort(-scores, axis=1)[:, :_LIST_LENGTH]
            shown = {"item_id": self._items[best].ravel(), "score": np.take_along_axis(scores, best, 1).ravel()}
            lists.append(sessions.loc[sessions.index.repeat(_LIST_LENGTH)].assign(model=model, **shown))
        events = sessions.loc[sessions.index.repeat(_EVENTS_PER_SESSION), ["session_id", "user_id"]]
        events["item_id"] = self._items[self._choices(users, _EVENTS_PER_SESSION)].ravel()
        events["event_type"] = random.choice(list(_EVENTS), len(events), p=list(_EVENTS.values()))
        return {"served": pd.concat(lists, ignore_index=True), "events": events.reset_index(drop=True)}

    def _choices(self, users: np.ndarray, count: int) -> np.ndarray:
        # The largest of liking plus Gumbel noise are a draw without replacement, weighted by exp(liking).
        utility = self._liking[users] + self._random.gumbel(size=(len(users), _ITEMS))
        return np.argsort(-utility, axis=1)[:, :count]
