"""Which card a workload is judged for, where that is not the device at hand."""

from collections.abc import Sequence
from dataclasses import replace

from clperf.gate.plan import Aim, Plan
from clperf.model.cards import Target
from clperf.store import cards
from clperf.store.baselines import Store


def _recorded_on(plan: Plan, workload: str) -> Target | None:
    """A known card of which the workload has baselines."""
    folders = [rules.folder for rules, _ in plan.rules.load(workload)]
    keys = {s.folder.name for f in folders for s in Store.all_in(f) if s.path(workload).exists()}
    known = map(cards.target, cards.shipped())
    return next((target for target in known if target.key in keys), None)


def _aim_for(plan: Plan, workload: str, *, by_default: bool) -> Aim | None:
    word = plan.request.target
    target = cards.target_if_any(word) if word else plan.rules.target(workload)
    is_default = by_default and not (word or target) and plan.device.type == "cpu"
    target = _recorded_on(plan, workload) if is_default else target
    # On the card itself, its clock decides.
    if target is None or target.card.name == plan.device.name:
        return None
    return Aim(target, plan, falls_back=is_default)


def aimed(plans: Sequence[Plan], *, by_default: bool = False) -> list[Plan]:
    """Before each plan come its twins for the cards that it is aimed at, which take over its cases.
    It keeps those that run on the host or are lost."""
    found: list[Plan] = []
    for plan in plans:
        aims = {name: _aim_for(plan, name, by_default=by_default) for name in plan.workloads}
        for aim in {aim.target.name: aim for aim in aims.values() if aim}.values():
            names = {name for name, own in aims.items() if own and own.target == aim.target}
            device = aim.target.standing_in(plan.device)
            twin = plan.on(replace(plan.new, device=device, label=aim.target.estimated(device).key))
            twin.request = replace(twin.request, target=aim.target.name)
            twin.aim, twin.damaged, twin.dossiers = aim, {}, plan.dossiers
            twin.cases = [c for c in twin.cases if c.workload in names and twin.runs_kernels(c)]
            aim.waiting = [c for c in plan.cases if c.workload in names and plan.runs_kernels(c)]
            plan.cases = [case for case in plan.cases if case not in aim.waiting]
            found.append(twin)
        found.append(plan)
    return found
