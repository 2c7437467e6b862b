// Everything a workload needs. See docs/workloads.md.
#pragma once

#include "clperf/errors.hpp"
#include "clperf/perf_timer.hpp"
#include "clperf/state.hpp"
#include "clperf/workload.hpp"
