"""Prometheus metrics. Every label comes from a fixed list, and none names a workspace or a person."""

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

_SECONDS = (0.005, 0.025, 0.05, 0.15, 0.5, 2, 10, 60, 300)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("oxagen_requests", "Requests answered", ("route", "status"), registry=registry)
        self.request_seconds = Histogram(
            "oxagen_request_seconds", "Time taken to answer", ("route",), buckets=_SECONDS, registry=registry
        )
        self.jobs = Counter("oxagen_jobs", "Scheduled jobs run", ("name", "outcome"), registry=registry)
