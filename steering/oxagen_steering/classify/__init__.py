"""Suggests a statement's kind and force, and when it applies: from its wording, or by asking Claude."""

from oxagen_steering.classify.model import Classification, Subject, Suggestions
from oxagen_steering.classify.offline import classify
from oxagen_steering.classify.suggesting import suggest
from oxagen_steering.claude import has_key

__all__ = ["Classification", "Subject", "Suggestions", "classify", "has_key", "suggest"]
