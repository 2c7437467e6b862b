"""Lists the workloads. In each list, the first entry is the default."""

import argparse
from dataclasses import dataclass

from clperf.commands import options
from clperf.model.errors import Exit
from clperf.model.workloads import Takes, Workload
from clperf.system import documents
from clperf.system.console import say


@dataclass(frozen=True)
class WorkloadList:
    workloads: list[Workload]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="default: all")
    options.add_build(parser)


def main(args: argparse.Namespace) -> Exit:
    workloads = options.paths(args).open_build().workloads(args.workloads)
    for workload in workloads:
        variants = [
            variant.name + (f" (needs {variant.missing})" if variant.missing else "")
            for variant in workload.variants
        ]
        say(f"{workload.name}: {workload.summary}")
        say(f"  --variant {', '.join(variants)}")
        say(f"  --type {', '.join(workload.types)}")
        for name, values in workload.parameters.items():
            rule = workload.rule(name)
            others = {Takes.NUMBER: [f"or {rule.least} to {rule.most}"], Takes.FILE: ["or a file"]}
            owner = f" (variant {rule.variant})" if rule.variant else ""
            values = ["the name of one that a run shows"] if rule.takes is Takes.KERNEL else values
            say(f"  --set {name}={', '.join(values + others.get(rule.takes, []))}{owner}")
    if args.json:
        documents.save(WorkloadList(workloads), args.json)
    return Exit.FINE
