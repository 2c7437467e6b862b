"""Judges the checked-out change against the commit that it branched from, and writes a comment.
What a shallow clone lacks is fetched into the cache. With no WORKLOAD, those of the project's
CMake are taken, or else its manifests."""

import argparse
import os
from dataclasses import replace
from pathlib import Path

from clperf.commands import options, values
from clperf.gate import run, targets, versions
from clperf.gate.criteria import Criteria
from clperf.gate.versions import Operand
from clperf.model.errors import ClperfError, Exit
from clperf.model.verdicts import Finding, VerdictFile
from clperf.project import compare_operands, git, merge_base
from clperf.reporters import markdown, verdict_files
from clperf.reporters.verdict_files import ReportFiles
from clperf.system import files
from clperf.system.console import say, tell


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--base",
        metavar="BRANCH",
        help="or a commit; default: what GitHub or GitLab says, else the remote's default branch",
    )
    add("--remote", default="origin", metavar="NAME", help="or a URL; default: %(default)s")
    add("--print-base", action="store_true", help="only print the merge base, for a cache's key")
    add(
        "--summary",
        type=values.output_file,
        default=os.environ.get("GITHUB_STEP_SUMMARY") or None,
        metavar="FILE",
        help="add the comment to this file; default: $GITHUB_STEP_SUMMARY",
    )
    options.add_cases(parser, threads=1)
    options.add_threshold(parser)
    options.add_target(parser)
    options.add_effort(parser)
    options.add_verdict_reports(parser)
    options.add_trust(parser)
    options.add_patches(parser)


def _judge(args: argparse.Namespace, criteria: Criteria, base: str, report: VerdictFile) -> Exit:
    request, plans = options.request(args), []
    for paths, change in compare_operands.parts_of_change(request.paths, base):
        a, b = Operand(base), Operand(change)
        plans += versions.plans(a, b, replace(request, paths=paths), criteria, is_change=True)
    report.rule_changes.update(change for plan in plans for change in plan.rule_changes())
    run.gather(run.verdicts(targets.aimed(plans, by_default=True), report), report)
    all_new = {(v.verdict, v.fails) for v in report.verdicts} == {(Finding.NEW, False)}
    had_none = not any(plan.old.build.executables.keys() - plan.old.build.lent for plan in plans)
    if all_new and had_none and compare_operands.is_before_adoption(request.paths.project(), base):
        report.notes.append("the base has no workload yet, so the next change is the first judged")
        return Exit.FINE
    return run.exit_code(report.verdicts)


def _report_failure(error: ClperfError, to: ReportFiles) -> None:
    text = markdown.failure(str(error), to.introduction)
    if to.markdown:
        files.write_atomically(to.markdown, text)
    if to.summary:
        files.write_atomically(to.summary, verdict_files.with_earlier_text(to.summary, text))


def main(args: argparse.Namespace) -> Exit:
    criteria, report = options.criteria(args), VerdictFile([])
    to = replace(options.report_files(args), summary=args.summary)
    try:
        project = options.paths(args).project()
        base = merge_base.find(project, args.base, args.remote)
        if args.print_base:
            say(base)
            return Exit.FINE
        head, old = (git.describe(project, commit) for commit in ("HEAD", base))
        tell(f"judging {head} against the merge base, {old}")
        if base == git.resolve(project, "HEAD"):
            report.notes.append("HEAD is the merge base itself, so no commit was judged")
        introduction = f"{markdown.code(head)} against the merge base, {markdown.code(old)}."
        to = replace(to, introduction=introduction)
        # A job with no device has judged nothing, and one that looked green would be believed.
        with replace(criteria, strict=True).needing_a_device():
            return _judge(args, criteria, base, report)
    except ClperfError as error:
        if report.verdicts:
            report.notes.append(f"the run failed: {error}")
        else:
            _report_failure(error, to)
        raise
    except KeyboardInterrupt:
        report.notes.append("the run was stopped, and other cases were not judged")
        raise
    finally:
        verdict_files.publish(report, to, Path.cwd())
