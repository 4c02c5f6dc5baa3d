"""Running rules on one recipe."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias

from parlint.api import Check, Context, Rule
from parlint.api.rule import Scope
from parlint.core import rule_names
from parlint.core.findings import Finding, Severity
from parlint.core.values import Undetermined
from parlint.engine.plugins import load_rules
from parlint.engine.selection import RuleSet
from parlint.engine.table.inputs import Inputs, program_name
from parlint.recipe.recipe import Recipe
from parlint.recipe.release import KNOWN

Found: TypeAlias = "tuple[Finding, frozenset[str]]"
"""A finding, with the settings that its check read."""
_ANY_DIALECT = Scope()


class Outcome(NamedTuple):
    findings: list[Finding]
    """Each with its rule and severity filled in."""
    reads: list[frozenset[str]]
    """For each finding, the settings that its check read."""
    unknown: dict[str, str]
    """The settings that stopped a check, with the reason."""
    stopped: set[str]
    """The rules that had a check stopped, and the former names of those checks."""


def run_rules(recipe: Recipe, rules: Sequence[Rule]) -> Outcome:
    outcome = Outcome([], [], {}, set())
    written = list(_findings(recipe, rules, outcome))
    refused = list(_from_table(recipe, rules, [finding for finding, _ in written]))
    if refused:
        from parlint.engine.table.findings import is_tentative

        settled = {key for finding, _ in refused for key in finding.blame}
        written = [one for one in written if not is_tentative(one[0]) or settled.isdisjoint(one[0].blame)]
    if recipe.release.assumed and recipe.dialect.shares_cluster:
        written = _allow_for_older_core(recipe, rules, written)
    for finding, reads in [*written, *refused, *_nameless_remarks(recipe)]:
        outcome.findings.append(finding)
        outcome.reads.append(reads)
    return outcome


def _allow_for_older_core(recipe: Recipe, rules: Sequence[Rule], found: list[Found]) -> list[Found]:
    """RL front ends install a Core of their own, seldom the newest. What only that refuses is a warning."""
    failed = {finding.rule for finding, _ in found if finding.severity is Severity.ERROR}
    if not failed or not (previous := recipe.release.previous):
        return found
    older = recipe._replace(release=previous)
    again = _findings(older, [rule for rule in rules if rule.name in failed], Outcome([], [], {}, set()))
    accepted = failed - {finding.rule for finding, _ in again}
    doubt = f"Megatron Core {KNOWN[previous.bridge][1]} accepts it"

    def softened(finding: Finding) -> Finding:
        if finding.rule not in accepted or finding.severity is not Severity.ERROR:
            return finding
        return finding._replace(
            severity=Severity.WARNING, help="; ".join(filter(None, (finding.help, doubt)))
        )

    return [(softened(finding), reads) for finding, reads in found]


def has_error(recipe: Recipe, rules: RuleSet) -> bool:
    """Whether any rule that is an error in this project finds one. It stops at the first."""
    strict = [rule for rule in rules.rules if rules.severity.get(rule.name, rule.severity) is Severity.ERROR]
    findings = chain(_findings(recipe, strict, Outcome([], [], {}, set())), _from_table(recipe, strict))
    return any(rules.severity.get(x.rule, x.severity) is Severity.ERROR for x, _ in findings)


def own_key_findings(recipe: Recipe) -> list[Finding]:
    """What the rules say of a config's own keys. Configs with the same settings may differ in this."""
    if recipe.own_keys is None:
        return []
    context, outcome = Context(recipe), Outcome([], [], {}, set())
    return [
        finding
        for rule in load_rules()
        for check, scope in rule.scopes.items()
        if scope.dialect
        for finding, _ in _run_check(rule, check, context, outcome)
    ]


def _findings(recipe: Recipe, rules: Sequence[Rule], outcome: Outcome) -> Iterator[Found]:
    context = Context(recipe)
    for rule in rules:
        for remark in recipe.remarks:
            if remark.rule == rule.name:
                yield remark._replace(severity=remark.severity or rule.severity), frozenset()
        for check in rule.checks:
            if found := _run_check(rule, check, context, outcome):
                yield from found


def _from_table(
    recipe: Recipe, rules: Sequence[Rule], written: list[Finding] | None = None
) -> Iterator[Found]:
    """What Megatron's own checks refuse, where no written rule says so.

    `written` is what `rules` have found. Without it, a finding has only a rule and a severity.
    """
    if not program_name(recipe):
        return
    try:
        inputs = Inputs(recipe, recipe.release.tables)
        if not (failed := list(inputs.refusals())):
            return

        from parlint.engine.table.findings import table_findings

        severities = {rule.name: rule.severity for rule in rules}
        if written is None:
            found = table_findings(inputs, failed, _written_errors(recipe), None, severities)
        else:
            found = table_findings(
                inputs, failed, _all_said(recipe, rules, written), _written_errors, severities
            )
        for finding in found:
            yield (
                finding._replace(severity=finding.severity or severities[finding.rule]),
                frozenset(finding.blame),
            )
    except Exception as error:
        yield crash("the table of Megatron's checks", error), frozenset()


def _all_said(recipe: Recipe, rules: Sequence[Rule], written: list[Finding]) -> list[Finding]:
    """`_written_errors`, without running again the rules that have run."""
    ran = {rule.name for rule in _strict() if rule in rules}
    return [finding for finding in written if finding.rule in ran] + _written_errors(recipe, besides=ran)


def _strict() -> list[Rule]:
    return [rule for rule in load_rules() if rule.severity is Severity.ERROR]


def _written_errors(recipe: Recipe, besides: Collection[str] = ()) -> list[Finding]:
    """Of every rule, so that a finding which the user has turned off does not come back from the table."""
    rules = [rule for rule in _strict() if rule.name not in besides]
    return [finding for finding, _ in _findings(recipe, rules, Outcome([], [], {}, set()))]


def _run_check(rule: Rule, check: Check, context: Context, outcome: Outcome) -> list[Found]:
    dialect, formerly = rule.scopes.get(check, _ANY_DIALECT)
    if dialect and not context.recipe.dialect.is_called(dialect):
        return []
    reads: set[str] = set()
    context.options = rule.options
    context.reads = context.estimate.reads = reads
    found: list[Found] = []
    try:
        if (result := check(context)) is None:
            return found
        for finding in [result] if isinstance(result, Finding) else result or ():
            if not dialect or _is_answered_here(finding, context.recipe):
                severity = rule.reranked.get(check) or finding.severity or rule.severity
                finding = finding._replace(rule=rule.name, severity=severity, formerly=formerly)
                found.append((finding, frozenset(reads)))
    except Undetermined as unknown:
        outcome.unknown.setdefault(unknown.key, unknown.reason)
        outcome.stopped.update([rule.name, *formerly])
    except Exception as error:  # a crash costs only this check
        outcome.stopped.update([rule.name, *formerly])
        found.append((crash(f"the rule {rule.name}", error), frozenset()))
    return found


def _is_answered_here(finding: Finding, recipe: Recipe) -> bool:
    return recipe.own_keys is None or finding.span is None or recipe.own_keys.answers_for(finding.span)


def _nameless_remarks(recipe: Recipe) -> Iterator[Found]:
    """A reader's finding under a name that no rule has could never be selected, so it is a bug to report."""
    for remark in recipe.remarks:
        if all(rule.name != remark.rule for rule in load_rules()):
            error = LookupError(f"no rule is named {remark.rule!r}, for: {remark.message}")
            yield crash("reading this file", error)._replace(span=remark.span), frozenset()


def crash(what: str, error: BaseException) -> Finding:
    return Finding(
        f"{what} crashed: {type(error).__name__}: {str(error)[:200]}",
        help="this is a bug in parlint or a plugin, not in the config; everything else was still checked",
        severity=Severity.ERROR,
        rule=rule_names.INTERNAL_ERROR,
    )
