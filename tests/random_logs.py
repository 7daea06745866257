"""Seeded random logs with ties, duplicates, repeated items, short lists, gaps and unserved units."""

import random

MODELS = ("a", "b", "c")


def random_logs(seed, order, unit="user_id", as_id=str, units=40, embeddings=False):
    draw = random.Random(seed)
    items = [as_id(number) for number in range(1, 31)]
    recommendations, interactions, history = [], [], []
    for number in range(units):
        user = number if unit == "user_id" else draw.randrange(units // 3)
        keys = {"user_id": as_id(user), unit: as_id(number), "device": ["phone", "desktop", None][number % 3]}
        for model in MODELS:
            length = draw.choice([0, 1, 2, 4, 7, 12, 15])
            places = {
                "position": sorted(draw.sample(range(1, 18), length)),
                "rank": [draw.randrange(-3, 12) for _ in range(length)],
                "score": [draw.randrange(-4, 8) / 4 for _ in range(length)],
            }[order]
            rows = [keys | {"model": model, "item_id": draw.choice(items), order: place} for place in places]
            recommendations += rows + [row for row in rows if draw.random() < 0.1]
        for _ in range(draw.choice([0, 1, 3, 8, 14])):
            grade = draw.choice([0, 1, 1, 2, 3, 4, -1, None])
            interactions.append(keys | {"item_id": draw.choice(items), "relevance": grade})
    for user in range(3, units + 5):
        for _ in range(draw.choice([0, 1, 4, 9])):
            history.append({"user_id": as_id(user), "item_id": draw.choice(items[3:]), "counted": draw.random() < 0.7})
    catalog = [
        {"item_id": item, "categories": draw.sample("pqrstu", draw.randrange(4))}
        | ({"embedding": [float(draw.randrange(-1, 2)) for _ in range(2)]} if embeddings else {})
        for item in [*items[:25], as_id(99)]
    ]
    draw.shuffle(recommendations)
    draw.shuffle(interactions)
    return recommendations, interactions, history, catalog
