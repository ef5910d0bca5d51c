"""Made-up posts for the synthetic city, one of whose topics goes with crime. The numbers are made up too."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastcrime.datasets.city import AVENUES, BLOCK_M, SITE, STREETS, synthetic_city
from fastcrime.io import Incidents

PLANTED_WORDS = ("rave", "warehouse", "bass", "afterparty", "lineup", "wristband")
EVERYDAY_WORDS = (
    ("coffee", "brunch", "bagel", "espresso", "bakery", "pancakes"),
    ("train", "delay", "platform", "commute", "traffic", "bus"),
    ("match", "goal", "keeper", "league", "stadium", "referee"),
    ("office", "meeting", "deadline", "hiring", "desk", "client"),
    ("garden", "roses", "picnic", "pond", "ducks", "bench"),
    ("exam", "lecture", "library", "essay", "campus", "thesis"),
)
DAYS, SCENES, SCENE_DAYS, SCENE_RADIUS_M, ROBBERIES_A_SCENE = 364, 60, 120, 250.0, 24
SCENE_SHARE, WORDS_A_POST = 0.8, 6


@dataclass(frozen=True, eq=False)
class PostingCity:
    """A city's incidents and posts, and the `words` of the topic that goes with crime of one `type`."""

    incidents: Incidents
    posts: pd.DataFrame
    words: tuple[str, ...]
    type: str


def synthetic_posts(n_posts: int = 20_000, *, seed: int = 0) -> PostingCity:
    """Make up a year of posts and of incidents in the synthetic city. Nothing in them is real.

    Party scenes come and go. While one lasts it draws robberies, and some posts near it are about it. Posts
    are spread evenly, so only their words say where the scenes are.

    Examples
    --------
    >>> city = synthetic_posts(500)
    >>> list(city.posts), city.type
    (['time', 'longitude', 'latitude', 'text'], 'robbery')
    """
    rng, city = np.random.default_rng(seed), synthetic_city(20_000, seed=seed, days=DAYS)
    corner = np.array([AVENUES, STREETS]) * BLOCK_M / 2
    scenes = rng.uniform(-0.9 * corner, 0.9 * corner, (SCENES, 2))
    opens = rng.uniform(-SCENE_DAYS, DAYS, SCENES)

    def rows(points: np.ndarray, day: np.ndarray) -> pd.DataFrame:
        longitude, latitude = SITE.to_degrees(points)
        time = city.first_day + pd.to_timedelta(day, "D").floor("min")
        return pd.DataFrame({"time": time, "longitude": longitude.round(6), "latitude": latitude.round(6)})

    scene = np.repeat(np.arange(SCENES), ROBBERIES_A_SCENE)
    day = opens[scene] + rng.uniform(0, SCENE_DAYS, len(scene))
    robberies = rows(rng.normal(scenes[scene], SCENE_RADIUS_M), day)[(day >= 0) & (day < DAYS)]
    table = pd.concat([city.table, robberies.assign(type="robbery", premise="street")])
    incidents = Incidents.from_table(
        table.sort_values("time", kind="stable", ignore_index=True), quality=city.quality
    )

    points, day = rng.uniform(-corner, corner, (n_posts, 2)), np.sort(rng.uniform(0, DAYS, n_posts))
    near = np.zeros(n_posts, bool)
    for place, start in zip(scenes, opens, strict=True):
        near |= (
            (np.hypot(*(points - place).T) < 2 * SCENE_RADIUS_M) & (start <= day) & (day < start + SCENE_DAYS)
        )
    # Each district has two everyday interests of its own, which have nothing to do with crime.
    district = (points[:, 0] // 2000 + 3 * (points[:, 1] // 2000)).astype(int)
    topic = (district + rng.integers(2, size=n_posts)) % len(EVERYDAY_WORDS)
    topic[near & (rng.random(n_posts) < SCENE_SHARE)] = -1
    vocabulary = np.array([*EVERYDAY_WORDS, PLANTED_WORDS])
    words = vocabulary[topic[:, np.newaxis], rng.integers(vocabulary.shape[1], size=(n_posts, WORDS_A_POST))]
    posts = rows(points, day).assign(text=[" ".join(post) for post in words])
    return PostingCity(incidents, posts, PLANTED_WORDS, "robbery")
