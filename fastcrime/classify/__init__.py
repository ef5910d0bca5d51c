"""Predict the type of a crime from its place and time, and measure that on later incidents."""

from fastcrime.classify.job import classify
from fastcrime.classify.model import TypeModel, load_model
from fastcrime.classify.prediction import Prediction, predict
from fastcrime.classify.result import Classification

__all__ = ["Classification", "Prediction", "TypeModel", "classify", "load_model", "predict"]
