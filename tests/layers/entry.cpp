// What the loader calls in each of the tests' layers.
#include "entry.hpp"

#include <algorithm>

cl_int clGetLayerInfo(cl_layer_info param_name, size_t /*param_value_size*/, void* param_value,
                      size_t* param_value_size_ret) {
  if (param_name != CL_LAYER_API_VERSION) {
    return CL_INVALID_VALUE;
  }
  if (param_value != nullptr) {
    *static_cast<cl_layer_api_version*>(param_value) = CL_LAYER_API_VERSION_100;
  }
  if (param_value_size_ret != nullptr) {
    *param_value_size_ret = sizeof(cl_layer_api_version);
  }
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch* target_dispatch,
                   cl_uint* num_entries_ret, const cl_icd_dispatch** layer_dispatch_ret) {
  static const cl_icd_dispatch layer = calls_over(target_dispatch);
  *layer_dispatch_ret = &layer;
  *num_entries_ret = std::min<cl_uint>(num_entries, sizeof(layer) / sizeof(void*));
  return CL_SUCCESS;
}
