"""The record of which calls ran on our kernels, and why the others went to scikit-learn."""

import logging

logger = logging.getLogger("fastcrime")


def log_route(estimator: object, method: str, reason: str | None) -> None:
    """Log that `method` runs on the kernels (`reason` is None) or falls back for `reason`."""
    if reason is None:
        logger.debug("%s.%s ran on fastcrime's kernels", type(estimator).__name__, method)
    else:
        logger.info("%s.%s ran on scikit-learn: %s", type(estimator).__name__, method, reason)
