// The record types that the CUPTI of the headers in use writes.
#pragma once

#include <cupti.h>

namespace warpline::newest {

#if CUPTI_API_VERSION >= 130100
using KernelRecord = CUpti_ActivityKernel11;
#elif CUPTI_API_VERSION >= 130000
using KernelRecord = CUpti_ActivityKernel10;
#else
using KernelRecord = CUpti_ActivityKernel9;
#endif

#if CUPTI_API_VERSION >= 26
using CopyRecord = CUpti_ActivityMemcpy6;
using PagingRecord = CUpti_ActivityUnifiedMemoryCounter3;
#else
using CopyRecord = CUpti_ActivityMemcpy5;
using PagingRecord = CUpti_ActivityUnifiedMemoryCounter2;
#endif

#if CUPTI_API_VERSION >= 24
using MemoryRecord = CUpti_ActivityMemory4;
#else
using MemoryRecord = CUpti_ActivityMemory3;
#endif

#if CUPTI_API_VERSION >= 130200
using DeviceRecord = CUpti_ActivityDevice6;
#elif CUPTI_API_VERSION >= 20
using DeviceRecord = CUpti_ActivityDevice5;
#else
using DeviceRecord = CUpti_ActivityDevice4;
#endif

#if CUPTI_API_VERSION >= 130000
using PoolRecord = CUpti_ActivityMemoryPool3;
#else
using PoolRecord = CUpti_ActivityMemoryPool2;
#endif

using PeerCopyRecord = CUpti_ActivityMemcpyPtoP4;
using MemsetRecord = CUpti_ActivityMemset4;

}  // namespace warpline::newest
