import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from fastcrime.datasets.posts import synthetic_posts
from fastcrime.errors import InputError
from fastcrime.forecast import KernelDensity, LiteralTopics, forecast, prepare
from fastcrime.forecast.corpus import Topics, pooled, square_of, tokens
from fastcrime.forecast.gerber import PENALTIES, _CellRegression
from fastcrime.geo import Projection


@pytest.fixture(scope="module")
def city():
    return synthetic_posts()


def run(city, posts, **options):
    options = {"types": city.type, "topics": 12, "cell_m": 500, "models": [KernelDensity()]} | options
    return forecast(city.incidents, posts=posts, **options)


def test_a_planted_topic_is_found(city):
    (trial,) = run(city, city.posts).topics
    assert trial.verdict == "better"
    assert min(trial.gain.estimate, trial.gain_over_shuffled.estimate) > 0.01
    largest = trial.topics.loc[trial.topics["weight"].idxmax(), "words"]
    assert set(largest.split(", ")[:6]) == set(city.words)


def test_topics_are_tested_without_sentiment_and_then_with_it(city):
    # An emoticon is no word, so only sentiment can see it.
    mood = np.where(city.posts["text"].str.contains("|".join(city.words)), " :)", " :(")
    posts = city.posts.assign(text=np.random.default_rng(0).permutation(city.posts["text"]) + mood)
    (trial,) = run(city, posts, test_from="2022-10-08").topics
    assert trial.gain.estimate < 0.001
    assert trial.sentiment_gain.estimate > 0.01
    assert "(sentiment)" not in set(trial.topics["words"])


def test_the_literal_model_is_a_logistic_regression_of_incidents_against_cells(city):
    study = prepare(city.incidents, types=city.type, cell_m=500, posts=city.posts)
    window = study.windows[-1]
    past = study.history.before(window.start)
    model = LiteralTopics(12).fit(past)
    density, topics = model.density.predict(past, window), model._topics(past)
    shares = pd.DataFrame(topics.shares, topics.squares).reindex(square_of(past.area.centres), fill_value=0)
    # Density has no penalty, which a large scale comes close to.
    cells = np.column_stack([100 * density / density.mean(), shares])
    incidents = past.events.between(window.start - 31, None).cell
    rows, label = np.vstack([cells, cells[incidents]]), np.repeat([0, 1], [len(cells), len(incidents)])
    expected = LogisticRegression(solver="newton-cholesky").fit(rows, label).decision_function(cells)
    assert stats.spearmanr(model.predict(past, window), expected).statistic > 0.9999
    assert stats.spearmanr(density, expected).statistic < 0.999


def test_a_literal_run_compares_with_the_density_of_31_days(city):
    result = run(city, city.posts, literal=True, test_from="2022-12-03")
    auc, (trial,) = result.backtest.scores["auc"], result.topics
    assert trial.gain.estimate == pytest.approx(auc["density and topics, literal"] - auc["density, 31 days"])
    assert trial.sentiment_gain is None
    with pytest.raises(InputError, match="needs `posts`"):
        run(city, None, literal=True)


def test_shuffled_text_gains_nothing(city):
    posts = city.posts.assign(text=np.random.default_rng(0).permutation(city.posts["text"]))
    (trial,) = run(city, posts, test_from="2022-10-08").topics
    assert trial.verdict == "similar"
    assert trial.gain.estimate < 0.001


def test_posts_that_only_show_where_people_are_beat_density_but_not_shuffled_topics():
    rng, plane = np.random.default_rng(0), Projection(10.0, 50.0).anchored()
    busy = np.argwhere(rng.random((12, 12)) < 0.3)

    def rows(n, days):
        longitude, latitude = plane.to_degrees((rng.choice(busy, n) + rng.random((n, 2))) * 1000)
        time = pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(days, size=n), "D")
        return pd.DataFrame({"time": time, "longitude": longitude, "latitude": latitude})

    posts = rows(600, 1).assign(
        text=list(map(" ".join, rng.choice(["tea", "bus", "rain", "park"], (600, 4))))
    )
    options = {"topics": 4, "literal": True, "cell_m": 500, "models": [KernelDensity()]}
    result = forecast(rows(600, 280), posts=posts, **options)
    (trial,) = result.topics
    assert (trial.gain.verdict, trial.verdict) == ("better", "similar")
    assert "may owe nothing to the words" in result.summary()


def test_topics_that_only_name_the_squares_are_shrunk_away():
    rng, square = np.random.default_rng(0), np.repeat(np.arange(80), 25)
    topics = rng.normal(size=(80, 80)) / np.sqrt(80)

    def penalty(risk):
        positive = rng.binomial(3, expit(risk - 2)[square]) / 3
        return _CellRegression(
            np.zeros(len(square)), square, topics, positive, np.full(len(square), 3.0)
        ).best_penalty()

    assert penalty(rng.normal(size=80)) == max(PENALTIES)
    topics[:, 0] = rng.normal(size=80)
    assert penalty(topics[:, 0]) <= 100


def test_a_seed_repeats_and_later_posts_change_nothing(city):
    def made(posts, seed):
        return run(city, posts, test_from="2022-12-03", seed=seed).backtest.expected["density and topics"]

    changed = city.posts[::-1].copy()
    changed.loc[changed["time"] >= "2022-12-03", "text"] = "rave bass"
    np.testing.assert_array_equal(made(city.posts, 1), made(changed, 1))
    assert not np.array_equal(made(city.posts, 1), made(city.posts, 2))


def test_each_type_gets_a_trial_whose_interval_allows_for_their_number(city):
    (alone,), (whole, *parts) = (
        run(city, city.posts, types=types, literal=True, test_from="2022-10-08").topics
        for types in ("robbery", ["robbery", "drugs"])
    )
    trials = {trial.type: trial for trial in parts}
    assert whole.incidents == trials["robbery"].incidents + trials["drugs"].incidents
    single, joint = (trial.gain.high - trial.gain.estimate for trial in (alone, trials["robbery"]))
    # Three verdicts, on three windows.
    assert joint / single == pytest.approx(stats.t.isf(0.025 / 3, 2) / stats.t.isf(0.025, 2))


def test_generic_points_far_posts_and_rare_words_are_set_aside(city):
    area, posts = prepare(city.incidents, cell_m=500).history.area, city.posts.tail(600).copy()
    posts.iloc[0, -1] = "secret " * 99
    centre = posts.tail(200).assign(
        longitude=-35.0, latitude=40.0, text=[f"downtown {n}" for n in range(200)]
    )
    kept, generic = pooled(pd.concat([posts, centre, posts.tail(5).assign(longitude=9.0)]), area)
    assert (len(kept), generic) == (600, 200)
    words = {word for topic in Topics.of(kept, 40, 0).words for word in topic}
    assert "coffee" in words
    assert not words & {"secret", "downtown"}


def test_tokens_hold_no_names_or_links():
    assert tokens("Didn't see <USER> or ann@example.org at Café Noir &amp; www.example.org 123") == [
        "did",
        "café",
        "noir",
    ]


def test_posts_without_words_leave_density_as_it_is(city):
    (trial,) = run(city, city.posts.assign(text=city.posts.index.astype(str)), test_from="2022-12-03").topics
    assert (trial.gain.estimate, len(trial.topics)) == (0, 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"time": pd.Timestamp("2024-01-01")}, "begin on 2024-01-01"),
        ({"longitude": 9.0}, "Topics need 50 posts"),
    ],
)
def test_posts_from_elsewhere_or_later_are_refused(city, change, message):
    with pytest.raises(InputError, match=message):
        run(city, city.posts.assign(**change))
