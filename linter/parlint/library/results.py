"""What the calls return. Each is made from the JSON of its command, so the two cannot disagree."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeAlias, TypeVar

Json: TypeAlias = dict[str, Any]
T = TypeVar("T", bound="Result")


@dataclass(frozen=True)
class Result:
    json: Json = field(repr=False, compare=False)
    """All that the command's JSON says of it."""


@dataclass(frozen=True)
class Finding(Result):
    rule: str
    severity: str
    message: str
    help: str | None
    path: str
    line: int
    settings: list[str]

    def __str__(self) -> str:
        advice = f" ({self.help})" if self.help else ""
        return f"{self.path}:{self.line}: {self.severity}[{self.rule}]: {self.message}{advice}"


@dataclass(frozen=True)
class Coverage(Result):
    path: str | None
    name: str | None
    status: str
    reasons: list[str]


@dataclass(frozen=True)
class Report(Result):
    passed: bool
    """Whether `parlint check` would exit with status 0."""
    all_checked: bool
    findings: list[Finding]
    coverage: list[Coverage]

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]


@dataclass(frozen=True)
class Config(Result):
    path: str
    name: str | None
    dialect: str
    model_id: str | None
    gpus: int | None
    gpu: str | None
    values: dict[str, Any] = field(repr=False)
    sources: dict[str, Json] = field(repr=False)
    unknown: dict[str, str] = field(repr=False)


@dataclass(frozen=True)
class Estimate(Result):
    verdict: str | None
    peak_bytes: int
    run_bytes: int
    run_phase: str
    capacity_bytes: int | None
    step_seconds: float | None
    tokens_per_gpu_second: float | None
    assumed: dict[str, Any] = field(repr=False)
    left_out: list[str] = field(repr=False)


@dataclass(frozen=True)
class Change(Result):
    setting: str
    old: Any
    new: Any
    peak_delta_bytes: int | None
    throughput_factor: float | None
    why: str | None


@dataclass(frozen=True)
class Diff(Result):
    old: Estimate | None
    new: Estimate | None
    changes: list[Change]
    findings_gained: list[Finding]
    findings_lost: list[Finding]
    findings_hidden: list[Finding]


@dataclass(frozen=True)
class Candidate(Result):
    summary: str
    gpu: str | None
    gpus: int
    nodes: int
    verdict: str
    peak_bytes: int
    tokens_per_gpu_second: float
    days: float | None
    set: dict[str, Any]


@dataclass(frozen=True)
class Answer(Result):
    fits_already: bool
    errors: list[str]
    candidates: list[Candidate]


def build(kind: type[T], row: Mapping[str, Any], **given: Any) -> T:
    """A result whose other fields are the row's entries of the same name."""
    plain = json.loads(json.dumps(row))  # lists for tuples, and text for enums
    values = {one.name: plain.get(one.name) for one in fields(kind)}
    return kind(**{**values, **given, "json": plain})


def estimate_of(side: Json) -> Estimate | None:
    """From a config of `show`, or a side of `diff`."""
    if side["memory"] is None:
        return None
    return build(Estimate, {**side["memory"], **(side["speed"] or {}), "assumed": side["assumed"]})
