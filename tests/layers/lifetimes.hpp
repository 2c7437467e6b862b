#pragma once

#include <CL/cl_icd.h>

/// The calls of `driver`, behind a count of the program's references to each object. Using one
/// after its last release ends the process, as it may on a real driver.
const cl_icd_dispatch* with_lifetimes_checked(const cl_icd_dispatch* driver);

/// Ends the process if the program still holds any object.
void require_all_released();
