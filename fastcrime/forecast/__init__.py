"""Backtest forecasts of crime by grid cell, then forecast the days after the data ends."""

from fastcrime.forecast.area import StudyArea
from fastcrime.forecast.backtesting import Backtest, backtest
from fastcrime.forecast.blend import Blend
from fastcrime.forecast.gerber import DensityAndTopics, LiteralTopics
from fastcrime.forecast.history import Events, History, tally
from fastcrime.forecast.job import forecast
from fastcrime.forecast.models import KernelDensity, Model, PastCounts, Predictor
from fastcrime.forecast.result import Forecast
from fastcrime.forecast.study import Study, prepare
from fastcrime.forecast.topic_trials import TopicTrial

__all__ = [
    "Backtest",
    "Blend",
    "DensityAndTopics",
    "Events",
    "Forecast",
    "History",
    "KernelDensity",
    "LiteralTopics",
    "Model",
    "PastCounts",
    "Predictor",
    "Study",
    "StudyArea",
    "TopicTrial",
    "backtest",
    "forecast",
    "prepare",
    "tally",
]
