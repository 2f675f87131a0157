"""The old name of fake_engine."""

from fake_engine import *  # noqa: F403
