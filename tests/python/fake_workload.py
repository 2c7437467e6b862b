"""A stand-in for a perf_* executable, whose times and faults are set and not measured.

`support.fake_build` copies it with SETTINGS filled in. FAKE_MACHINE scales every time, as a slower
machine would, FAKE_DRIVER names the driver, and FAKE_CARD the card.
"""

# clperf-harness-protocol

# The tests start thousands of these, and importing `json` and `random` would double the cost.
import _json
import _random
import os
import sys
import time

SETTINGS = {}

NAME = os.path.basename(sys.argv[0]).removeprefix("perf_")
WORDS = sys.argv[1:]
# What each costs.
VARIANTS = SETTINGS.get("variants", {"tuned": 1, "host": 3})
DEVICES = [
    {
        "key": f"fake-{index}",
        "name": f"Fake {index}",
        "platform": "fake",
        "driver": os.environ.get("FAKE_DRIVER", "1.0"),
        "type": SETTINGS.get("device_type", "gpu"),
        "index": f"0:{index}",
        "site": os.environ.get("CLPERF_SITE", "here"),
        "serial": os.environ.get("FAKE_CARD", ""),
        "memory_bytes": SETTINGS.get("memory_bytes", 2**29),
    }
    for index in range(2)
]


def flag(name, default=None):
    return WORDS[WORDS.index(name) + 1] if name in WORDS else default


def as_json(value):
    layout = (None, ": ", ", ", False, False, False)
    return "".join(_json.make_encoder(None, None, _json.encode_basestring_ascii, *layout)(value, 0))


def log(event):
    if path := os.environ.get("FAKE_LOG"):
        with open(path, "a") as file:
            file.write(f"{os.getpid()} {event}\n")


def describe():
    sizes = {"gate": SETTINGS.get("sizes", [1024]), "sweep_end": 4096}
    variants = [
        {
            "name": name,
            "on_host": name == "host",
            "gated": name in SETTINGS.get("gated", ["tuned"]),
            "missing": "",
            "limits": {},
        }
        for name in VARIANTS
    ]
    return {
        "name": NAME,
        "summary": "a stand-in",
        "types": SETTINGS.get("types", {"float": 4}),
        "variants": variants,
        "parameters": {},
        "also_gate": [],
        "buffers": 1,
        "cpu_sizes": sizes,
        "gpu_sizes": sizes,
    }


def serve():
    size, variant, device = int(WORDS[0]), flag("--variant"), int(flag("--device")[-1])
    fault = SETTINGS.get("fault") if size == SETTINGS.get("fault_size", size) else None
    fault = fault if variant == SETTINGS.get("fault_variant", variant) else None
    width = flag("--tune", "width=1").removeprefix("width=")
    costs = SETTINGS.get("widths", {"1": 1})
    scale = SETTINGS.get("scale", 1) * float(os.environ.get("FAKE_MACHINE", "1"))
    # `spread` makes successive processes alternately fast and slow, in pairs.
    if spread := SETTINGS.get("spread"):
        with open(os.environ["FAKE_LOG"]) as file:
            scale *= 1 + spread * (file.read().count("end") // 2 % 2)
    # `noise` makes this program's processes fast and slow by turns.
    if noise := SETTINGS.get("noise"):
        with open(os.environ["FAKE_LOG"]) as file:
            scale *= (1 + noise) ** (1 if file.read().count("noisy") % 2 else -1)
        log("noisy")
    base = 10_000 * size * scale * abs(costs[width]) * (1 + device) * VARIANTS[variant]
    jitter, samples = _random.Random(size), []
    print("ready", *SETTINGS.get("outlook", []), flush=True)
    for request in map(str.strip, sys.stdin):
        log(request)
        if request == "end":
            break
        if request == "trial":
            if len(samples) == 4 and fault == "die":
                os.abort()
            if len(samples) == 4 and fault == "hang":
                time.sleep(600)
            time.sleep(SETTINGS.get("seconds", 0))
            stall = SETTINGS.get("stall", 1) if len(samples) % 10 == 9 else 1
            samples.append(round(stall * base * (1 + jitter.random() / 1000)))
        print("settled" if len(samples) >= 6 else "done", flush=True)

    outcome = fault if fault in ("wrong", "skipped") else "wrong" if costs[width] < 0 else "ok"
    result = {
        "case": f"{NAME}/{variant}/float/{size}",
        "workload": NAME,
        "variant": variant,
        "type": "float",
        "size": size,
        "params": {},
        "outcome": outcome,
        "message": "" if outcome == "ok" else SETTINGS.get("message", "index 3: got 1, expected 2"),
        "bytes": 8 * size,
        "items": size,
        "verified": SETTINGS.get("verified", True),
        "tuning_entry": NAME,
        "tuning_files": ["fake", "maker-gpu", "gpu"],
        "tuning": {"width": int(width)},
        "tuning_candidates": {"width": list(map(int, costs))},
    }
    if outcome == "ok":
        samples = samples or [round(base)]
        if "--hold" in WORDS:
            log("hold")
            result |= {"held": True, "device_samples_ns": samples}
            samples = [sample + 140_000 for sample in samples]
        result |= {"min_ns": min(samples), "samples_ns": samples}
    print("result", as_json({"schema": 1, "device": DEVICES[device], "results": [result]}))
    return {"ok": 0, "wrong": 3, "skipped": 77}[outcome]


def takes_another_case():
    if not (SETTINGS.get("stays") and os.environ.get("CLPERF_STAY")):
        return False
    print("idle", flush=True)
    WORDS[:] = sys.stdin.readline().partition("\0\0")[2].split("\0")[1:-2]
    return bool(WORDS)


if __name__ == "__main__":
    if "--list" in WORDS:
        print(as_json({"schema": 1, **describe()}))
    elif "--list-devices" in WORDS:
        selected = flag("--device").strip() or "0:0"
        print(as_json({"schema": 1, "devices": DEVICES, "selected": selected}))
    else:
        log("start")
        served = [flag("--variant")]
        while (code := serve()) == 0 and takes_another_case():
            served.append(flag("--variant"))
        if SETTINGS.get("crashes_at_exit_after") in served:
            os.abort()
        sys.exit(code)
