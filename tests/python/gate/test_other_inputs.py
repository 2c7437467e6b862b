"""Changed code is held to the old on inputs that are not timed, and a speed-up to fresh ones."""

import itertools
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from clperf.commands import cli
from clperf.gate import fresh_inputs, other_inputs
from clperf.gate.other_inputs import Mismatch
from clperf.gate.timing import Timing
from clperf.measure import probing
from clperf.measure.comparison import compare_in_lockstep
from clperf.measure.request import Settings
from clperf.measure.runner import in_lockstep
from clperf.measure.sampler import Sampler
from clperf.measure.variations import Varier
from clperf.model.cases import Case
from clperf.model.results import Result
from clperf.model.variations import Kind, Variation
from clperf.model.verdicts import Finding, Method
from clperf.programs.untimed import Untimed
from clperf.project.project_paths import ProjectPaths
from clperf.stats.judge import Policy
from clperf.system import files
from support import edited_kernel, perf, verdicts

pytestmark = pytest.mark.usefixtures("on_cpu")

QUICK = ["--threshold", "400%", "--no-all-cores"]
needs_oclgrind = pytest.mark.skipif(not shutil.which("oclgrind"), reason="it needs Oclgrind")
X = 'name = "x", buffer = "float", count = "n", init = "random"'
Y = 'name = "y", buffer = "float", count = "n", output = true'
COUNT = 'name = "count", scalar = "int", value = "n"'
NUMBERS = itertools.count()
BY_HALVING = """float t[64]; for (int k = 0; k < count; ++k) t[k] = x[k];
for (int s = count / 2; s; s /= 2) for (int k = 0; k < s; ++k) t[k] += t[k + s]; y[0] = t[0]"""
ONE_BY_ONE = "float s = 0; for (int k = 0; k < count; ++k) s += x[k]; y[0] = s"
RECTIFIER, COPY = "y[i] = x[i] > 0 ? x[i] : x[i] / 4", "y[i] = x[i]"


def kernel(body, *args, name="k", top='global = "n"', size=1024):
    args = args or (X, Y)
    found = (re.match(r'name = "(\w+)", (\w+) = "(\w+)"', arg).groups() for arg in args)
    parameters = [f"global {t}* {n}" if role == "buffer" else f"{t} {n}" for n, role, t in found]
    Path(f"{name}.cl").write_text(
        f"kernel void k({', '.join(parameters)}) {{\n"
        f"const int i = get_global_id(0), j = get_global_id(1);\n{body};\n}}"
    )
    tables = ", ".join(f"{{ {arg} }}" for arg in args)
    head = f'name = "k"\nsource = "{name}.cl"\nkernel = "k"\nsizes = [{size}]'
    Path(f"{name}.toml").write_text(f"{head}\n{top}\nargs = [{tables}]")
    return f"{name}.toml"


def probed(path):
    build = ProjectPaths([path]).open_build()
    case = Case("k", "tuned", "float", build.workload("k").cpu_sizes.gate[0])
    return probing.probe(Settings(threads=1).job(build, build.devices("cpu")[0], case))


def mismatch(old, new, *args, **shared):
    """In words, if there is one. It spares the timing of a whole verdict."""
    # A manifest is read once for each path.
    names = (f"k{next(NUMBERS)}" for _ in range(2))
    sides = [probed(kernel(body, *args, name=next(names), **shared)) for body in (old, new)]
    assert all(side.result.ok for side in sides)
    found = other_inputs.against_old(*sides, None)
    return found.verdict(sides[1], Method.LOCKSTEP).message if isinstance(found, Mismatch) else ""


def compare(old, new, *args, code=0, **shared):
    sides = kernel(old, *args, name="a", **shared), kernel(new, *args, name="b", **shared)
    return verdicts("compare", *sides, *QUICK, code=code)[0]["message"]


def record(path):
    perf("baseline", "record", path, "--processes", 2)
    (stored,) = Path("baselines").glob("*/k.json")
    return stored


def check(code=0):
    return verdicts("check", "k.toml", *QUICK, code=code)[0]


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        (RECTIFIER, COPY, "values of both signs"),
        ("y[i] = x[i] != 0 ? sin(x[i]) / x[i] : 1", "y[i] = sin(x[i]) / x[i]", "zeros"),
        ("y[i] = fmin(x[i], 100)", COPY, "large values"),
        (
            "y[i] = x[i] * (x[i] * 0x1p40f)",
            "y[i] = x[i] * (fmax(fabs(x[i]), 0x1p-30f) * sign(x[i]) * 0x1p40f)",
            "tiny",
        ),
    ],
)
def test_other_values_show_what_the_timed_ones_hide(old, new, named):
    assert mismatch(old, new).startswith(f"with {named}")


@pytest.mark.parametrize(
    ("new", "top", "named"),
    [
        (COPY, 'global = "n"\nlocal = 64', "at n = 1021, .* out of bounds"),
        (COPY, 'global = "n"', "with more work-items than it needs"),
        ("if (i < count / 4 * 4) y[i] = x[i]", 'global = "n"', "at n = 1021"),
        ("if (i < count && count > 1) y[i] = x[i]", 'global = "n"', "at n = 1,"),
    ],
)
def test_other_sizes_show_a_lost_tail(new, top, named):
    assert re.match(named, mismatch(f"if (i < count) {COPY}", new, X, Y, COUNT, top=top))


@pytest.mark.parametrize("guard", ["if (i >= width || j >= height) return;", ""])
def test_width_is_told_from_height(guard):
    sides = [COUNT.replace("count", name) for name in ("width", "height")]
    args = [arg.replace('count = "n"', 'shape = ["n", "n"]') for arg in (X, Y)] + sides
    body = guard + "y[j * width + i] = x[min(j + 1, height - 1) * {} + i]"
    launch = {"top": 'global = ["n", "n"]', "size": 32}
    right = body.format("width")
    assert "16 in its place for" in mismatch(right, body.format("height"), *args, **launch)
    turned = re.sub(r"\b[ij]\b", lambda index: "ij"[index[0] == "i"], right)
    assert not mismatch(right, turned, *args, **launch)


@pytest.mark.parametrize("names", [["side"], ["m", "k"], ["width", "height"]])
def test_a_new_guard_is_no_fault(names):
    sides = [COUNT.replace("count", name) for name in names]
    args = [arg.replace('count = "n"', 'shape = ["n", "n"]') for arg in (X, Y)] + sides
    body = f"y[j * {names[0]} + i] = x[j * {names[0]} + i] + 1"
    guarded = f"if (i < {names[0]} && j < {names[-1]}) {body}"
    assert not mismatch(body, guarded, *args, top='global = ["n", "n"]', size=32)


@pytest.mark.parametrize(("a", "b"), [(1, 5), (3, 4)])
def test_a_few_other_values_are_mixed_in_every_way(a, b):
    scalar = 'name = "{}", scalar = "int", value = 0, also = {}'.format
    args = X, Y, scalar("a", [1, 2, 3]), scalar("b", [4, 5])
    found = mismatch(COPY, f"y[i] = a == {a} && b == {b} ? 0 : x[i]", *args)
    assert found.startswith(f"with a = {a}, b = {b}")


def test_an_optional_input_is_also_null():
    mask = X.replace('"x"', '"mask"') + ', also = ["null"]'
    body = "y[i] = mask ? mask[i] : {}"
    found = mismatch(body.format("x[i]"), body.format("0"), X, mask, Y)
    assert found.startswith("with mask = null")
    refused = perf("run", kernel(COPY, X, Y + ', also = ["null"]'), code=2)
    assert 'an input takes ["null"]' in refused.stderr


def test_a_launch_of_one_row_has_no_sides_to_confuse():
    old, new = (f"y[i] = x[i] / {size}" for size in ("get_global_size(0)", "count"))
    count = COUNT + ", vary = false"
    assert not mismatch(old, new, X, Y, count, top='global = ["n", 1]')


def test_a_scalar_is_varied_only_if_the_manifest_gives_other_values():
    offset = 'name = "offset", scalar = "int", value = 0'
    sides = "y[i] = x[i + offset]", "y[i] = x[i - offset]"
    assert not mismatch(*sides, X, Y, offset)
    assert mismatch(*sides, X, Y, offset + ", also = [2]").startswith("with offset = 2")


def test_a_comparison_that_has_changed_is_held_to_ties():
    level = 'name = "level", scalar = "float", value = 0.3'
    old = "y[i] = x[i] > level ? x[i] : 0"
    assert "equal each other or a scalar" in mismatch(old, old.replace(">", ">="), X, Y, level)


def test_a_tie_that_other_rounding_tips_is_no_fault():
    """In floats, 41 * (1 / 41) is under 1."""
    step = 'name = "step", scalar = "float", value = 41'
    old = "y[i] = x[i] + (x[i] / step >= 1)"
    assert not mismatch(old, old.replace("/ step", "* (1 / step)"), X, Y, step)


def test_a_read_past_the_end_shows_although_fmax_ignores_a_nan():
    old = "y[i] = fmax(x[i], x[min(i + 1, count - 1)])"
    assert mismatch(old, old.replace("count - 1", "count"), X, Y, COUNT)


TREE = """local float t[128]; const int l = get_local_id(0); t[l] = x[i]; t[l + 64] = 0;
for (int s = 32; s; s /= 2) { barrier(CLK_LOCAL_MEM_FENCE); if (l < s) t[l] += t[l + s]; }
barrier(CLK_LOCAL_MEM_FENCE); y[i] = t[0]"""
IN_GROUPS = 'global = "n"\nlocal = 64'


@needs_oclgrind
def test_a_new_race_is_wrong_although_the_device_gets_the_answer():
    racy = TREE.replace("l < s", "l <= s")
    assert "a data race that the old code has not" in mismatch(TREE, racy, top=IN_GROUPS)
    assert not mismatch(racy, racy + " + 0", top=IN_GROUPS)
    assert not mismatch(TREE, racy, top=IN_GROUPS + '\nvary = ["signs"]')


def test_a_path_for_large_inputs_gets_both_signs_too():
    new = f"if (get_global_size(0) > 5000) {COPY}; else {RECTIFIER}"
    assert "both signs at n = 8192" in mismatch(RECTIFIER, new, size=8192)


def test_indices_are_left_alone_while_the_data_varies():
    at = 'name = "at", buffer = "int", count = "n", init = "random * n"'
    old = "const float v = x[at[i]]; y[i] = fabs(v)"
    assert not mismatch(
        old, old.replace("at[i]", "clamp(at[i], 0, (int)get_global_size(0) - 1)"), at, X, Y
    )
    assert "both signs in x" in mismatch(old, old.replace("fabs", ""), at, X, Y)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        # Not for negative values, not for an odd count, and ill-conditioned for large ones.
        ("y[i] = sqrt(x[i]) * sqrt(x[i ^ 1])", "y[i] = sqrt(x[i] * x[i ^ 1])"),
        ("y[i] = 2 + sin(x[i] / 3)", "y[i] = 2 + sin(x[i] * (1.0f / 3))"),
        ("y[i] = (x[i] - 0.5f) * 2 + 1", "y[i] = 2 * x[i]"),
        (
            "float s = 0; for (int k = 0; k < 32; ++k) s += x[i ^ k] / 3; y[i] = s",
            "float s = 0; for (int k = 32; k--;) s += x[i ^ k]; y[i] = s / 3",
        ),
    ],
)
def test_other_rounding_is_no_other_answer(old, new):
    assert not mismatch(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("y[i] = x[(i + 1) & (count - 1)]", "y[i] = x[(i + 1) % count]"),
        ("y[i] = x[i ^ (count - 1)]", "y[i] = x[count - 1 - i]"),
        (f"if (!i) {{ {BY_HALVING}; }}", f"if (!i) {{ {ONE_BY_ONE}; }}"),
    ],
)
def test_old_code_may_silently_need_a_power_of_two(old, new):
    assert not mismatch(old, new, X, Y, COUNT, size=64)


def test_new_code_may_not_need_a_power_of_two():
    sides = "y[i] = x[(i + 1) % count]", "y[i] = x[(i + 1) & (count - 1)]"
    assert mismatch(*sides, X, Y, COUNT).startswith("at n = 1021")


def test_the_formula_outranks_old_code_that_misses_it():
    y = Y.replace("output = true", 'expect = "abs(x)"')
    assert not mismatch(COPY, "y[i] = fabs(x[i])", X, y)
    assert "both signs" in mismatch("y[i] = fabs(x[i])", COPY, X, y)


def test_only_the_old_manifest_can_narrow_them():
    sides = kernel(RECTIFIER, name="a"), kernel(COPY, name="b", top='global = "n"\nvary = false')
    verdicts("compare", *sides, *QUICK, code=3)
    verdicts("compare", *sides, *QUICK, "--trust-rules")
    assert not mismatch(RECTIFIER, COPY, top='global = "n"\nvary = ["zeros", "ragged"]')
    assert not mismatch(RECTIFIER, COPY, X + ", vary = false", Y)
    typo = kernel(COPY, top='global = "n"\nvary = ["sings"]')
    assert "signs" in perf("run", typo, code=2).stderr


def test_a_baseline_holds_them_with_or_without_its_list_and_its_code():
    stored = record(
        kernel(RECTIFIER.replace("y[i] =", "y[i] = 100 * (") + ")", X, Y.replace("float", "int"))
    )
    whole = stored.read_text()
    kernel("y[i] = 100 * x[i]", X, Y.replace("float", "int"))
    assert "both signs" in check(code=3)["message"]

    earlier = json.loads(whole)
    assert "signs/1024" in earlier["cases"]["k/tuned/int/1024"].pop("variations")
    stored.write_text(json.dumps(earlier))
    assert "both signs" in check(code=3)["message"]

    stored.write_text(whole)
    shutil.rmtree(files.cache_folder() / "references")
    assert "both signs at n = 1024, which is not what is timed: its" in check(code=3)["message"]
    perf("baseline", "accept", "k.toml", "--outputs", "--processes", 2)
    check()


@pytest.mark.parametrize("at_once", [1, 10])
def test_they_run_once_whether_or_not_there_is_room_beside_the_first_pair(monkeypatch, at_once):
    def counted(self, *given):
        runs.append(self.job.executable.name)
        return start(self, *given)

    record(kernel(RECTIFIER))
    runs, start = [], Untimed._start
    monkeypatch.setattr(Untimed, "_start", counted)
    job = Settings.job
    monkeypatch.setattr(Settings, "job", lambda *given: replace(job(*given), at_once=at_once))
    monkeypatch.setattr("sys.argv", ["clperf", "check", "k.toml", *QUICK])
    kernel(f"{RECTIFIER} + 0")
    assert (cli.main(), runs) == (0, ["k.toml"])
    monkeypatch.setattr("sys.argv", ["clperf", "check", "copy.toml", *QUICK])
    kernel(COPY, name="copy")
    assert cli.main() == 3


def test_a_failure_of_an_early_run_does_not_count():
    job = probed(kernel(COPY, name=f"k{next(NUMBERS)}")).job
    varier, usual = Varier(replace(job, timeout=1e-6)), Variation(Kind.USUAL, 64)
    varier.run_early([usual])
    varier.job = job
    assert varier.until_a_crash([usual])[usual].result.ok


def test_a_workload_in_cpp_gets_them_through_its_random_inputs():
    case = ["saxpy", "--sizes", "65536", "--type", "float"]
    perf("baseline", "record", *case, "--processes", 2)
    folder = edited_kernel("saxpy.cl", "+ LOAD(y, i)", "+ fabs(LOAD(y, i))")
    (verdict,) = verdicts("check", *case, "--kernel-dir", folder, *QUICK, code=3)
    assert verdict["message"].startswith("with values of both signs")


@pytest.mark.parametrize("check_by", ["output = true", 'expect = "x"'])
def test_a_tolerance_that_accepts_a_constant_checks_nothing(check_by):
    y = Y.replace("output = true", f"{check_by}, atol = 0.5")
    sides = kernel(COPY, X, y, name="a"), kernel(COPY + " + 0", X, y, name="b")
    (verdict,) = verdicts("compare", *sides, *QUICK)
    assert not verdict["verified"]
    assert "y is within its tolerance of a constant" in verdict["message"]


def test_a_kernel_that_fills_is_drafted_and_checked():
    fill = "kernel void k(global float* y, float v) {{ y[get_global_id(0)] = {}; }}"
    Path("k.cl").write_text(fill.format("v"))
    perf("init", "k.cl")
    Path("k.toml").write_text(re.sub(r"sizes = .*", "sizes = [1024]", Path("k.toml").read_text()))
    record("k.toml")
    assert check()["checked"] == "reference"
    Path("k.cl").write_text(fill.format("0"))
    check(code=3)


@needs_oclgrind
def test_oclgrind_tells_the_code_from_the_driver(faults):
    shared = "local float t[64]; const int l = get_local_id(0); t[l] = x[i];\n{} y[i] = t[63 - l]"
    sides = shared.format("barrier(CLK_LOCAL_MEM_FENCE);"), shared.format("")
    said = compare(*sides, top='global = "n"\nlocal = 64', code=3)
    assert re.search(r"Oclgrind finds: data race in kernel k, at b.cl:3, b.cl:4", said)
    assert "wrong under Oclgrind too" in compare(COPY, "y[i] = -x[i]", code=3)
    # The layer stands for a driver that fails one kernel. Oclgrind is not reached through it.
    faults("launch-does-nothing", "k")
    path = kernel(COPY, X, Y.replace("output = true", 'expect = "x"'))
    assert "the driver is suspect" in verdicts("compare", path, path, code=3)[0]["message"]


def test_each_trial_with_a_fresh_seed_has_inputs_of_its_own():
    """The kernel overruns its output once it has seen a fourth other value."""
    job = probed(kernel(COPY)).job
    Path("counts.cl").write_text("""global float last; global int changes;
    kernel void k(global const float* x, global float* y) {
      if (get_global_id(0) == 0) { changes += last != x[0]; last = x[0]; y[-(changes > 4)] = 0; }
      y[get_global_id(0)] = x[get_global_id(0)];
    }""")
    text = Path("k.toml").read_text().replace("k.cl", "counts.cl")
    Path("counts.toml").write_text(f'options = "-cl-std=CL2.0"\n{text}')
    job = replace(job, executable=Path("counts.toml").absolute())
    assert in_lockstep([job], fresh_inputs.PACE)[0].ok
    assert (
        "out of bounds" in in_lockstep([replace(job, fresh_seed=7)], fresh_inputs.PACE)[0].message
    )


@pytest.mark.parametrize(
    ("on_fresh", "finding"), [(0.11, Finding.FASTER), (1, Finding.PASS), (1.5, Finding.SLOWER)]
)
def test_a_speed_up_counts_only_if_fresh_inputs_have_it(on_fresh, finding):
    new = probed(kernel(COPY))
    jobs, policy = (replace(new.job, executable=Path("old")), new.job), Policy(0.05, 1)

    def made_up(running, pace):
        costs = (
            1 if job.executable.name == "old" else on_fresh if job.fresh_seed else 0.1
            for job in running
        )
        return [Result.timed(new.job.case, [1e6 * cost] * pace.trials) for cost in costs]

    sample = Sampler(made_up)
    usual = Timing.of("k", compare_in_lockstep(*jobs, new.pace, policy, sample))
    found = fresh_inputs.in_lockstep(usual, jobs, new, policy, sample)
    assert found.finding is finding
    assert ("on fresh ones" in found.figures.message) == (finding is not Finding.FASTER)
