"""The schema problems of a machine's documents, worked out once for all the rules that word them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from cfgcheck.api import Machine, Severity
from cfgcheck.documents.schema_effect import Effect
from cfgcheck.documents.schema_review import Cause, Review, review

_OUTCOMES = {
    Effect.TAKEN: (Severity.INFO, "it works, but `cloud-init schema` refuses it"),
    Effect.TOLERATED: (Severity.INFO, "{reader}'s schema refuses it"),
    Effect.UNCERTAIN: (Severity.WARNING, "{reader} may skip it or fail"),
    Effect.IGNORED: (Severity.WARNING, "{reader} goes on without it"),
    Effect.MISREAD: (Severity.ERROR, "{reader} takes it for something else"),
    Effect.FAILS: (Severity.ERROR, "{reader} fails on {section}"),
}


@lru_cache(maxsize=64)
def _all_reviews(machine: Machine) -> tuple[Review, ...]:
    return tuple(found for document in machine.documents for found in review(document))


def reviews(machine: Machine, cause: Cause) -> Iterator[Review]:
    return (found for found in _all_reviews(machine) if found.cause is cause)


def outcome(found: Review) -> tuple[Severity, str]:
    """How grave the problem is, and a clause that says what the reader does."""
    severity, clause = _OUTCOMES[found.effect]
    section = next((f"`{step}`" for step in found.problem.place.path[:1]), "this document")
    return severity, clause.format(reader=found.reader, section=section)
