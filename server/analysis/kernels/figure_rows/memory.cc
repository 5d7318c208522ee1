// The figures of the kernel's traffic.
#include <array>

#include "server/analysis/kernels/figure_table.h"

namespace warpline::server::kernels {

constexpr auto kMemoryRows = std::to_array<FigureRow>({
    {"dram_bandwidth", "DRAM bandwidth", v1::FIGURE_UNIT_BYTES_PER_SECOND, "",
     "dram__bytes.sum.per_second | 1000000000 * dram_bytes / duration",
     "Bytes read from and written to device memory, a second."},
    {"dram_peak", "DRAM peak bandwidth", v1::FIGURE_UNIT_BYTES_PER_SECOND, "",
     "dram__bytes.sum.peak_sustained * dram_clock",
     "What the device memory could move at the measured clock."},
    {"dram_read", "DRAM to L2", kBytes, "",
     "dram__bytes_{read,op_read}.sum | 32 * dram__sectors_{read,op_read}.sum",
     "Bytes read from device memory."},
    {"dram_written", "L2 to DRAM", kBytes, "",
     "dram__bytes_{write,op_write}.sum | 32 * dram__sectors_{write,op_write}.sum",
     "Bytes written to device memory. What is still in L2 when the kernel ends is not counted."},
    {"dram_bytes", "", kBytes, "",
     "dram_read + dram_written | dram__bytes.sum | dram__bytes.sum.per_second * duration / "
     "1000000000",
     "", Shown::kNever},
    {"l2_read", "L2 to L1", kBytes, "",
     "l1tex__m_xbar2l1tex_read_bytes.sum | 32 * lts__t_sectors_srcunit_tex_op_read.sum",
     "Bytes that the multiprocessors fetched from L2."},
    {"l2_written", "L1 to L2", kBytes, "",
     "l1tex__m_l1tex2xbar_write_bytes.sum | 32 * lts__t_sectors_srcunit_tex_op_write.sum",
     "Bytes that the multiprocessors sent to L2. L1 passes every global store on."},
    {"l1_hit_rate", "L1 hit rate", kPercent, "", "min(l1tex__t_sector_hit_rate.pct, 100)",
     "The share of the sectors asked of L1 that it held. Data that is used once cannot hit."},
    {"l2_hit_rate", "L2 hit rate", kPercent, "", "min(lts__t_sector_hit_rate.pct, 100)",
     "The share of the sectors asked of L2 that it held. Stores mostly count as hits, so a "
     "plain copy shows about 50%. Hits and requests may be counted in different replays, so it "
     "is capped at 100%."},
    {"global_load_requests", "Global loads", kNumber, "requests",
     "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
     "Loads from global memory. One instruction of one warp is one request."},
    {"global_load_sectors", "", kNumber, "", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", "",
     Shown::kNever},
    {"global_load_bytes", "Global bytes loaded", kBytes, "", "32 * global_load_sectors",
     "The 32-byte sectors that global loads touched in L1, in bytes, whether or not the threads"
     " used all of each."},
    {"sectors_per_load", "Sectors a load request", kNumber, "sectors",
     "global_load_sectors / global_load_requests | "
     "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_ld.ratio",
     "The 32-byte sectors that a warp touches with one global load. Neighbouring addresses need"
     " 4 for a float each, 8 for a double and 16 for a float4; scattered ones need up to 32."},
    {"load_efficiency", "Use of loaded sectors", kPercent, "",
     "100 * smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.ratio / 32 | "
     "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct",
     "The share of the bytes in those sectors that the threads asked for.", Shown::kIfNotZero},
    {"global_store_requests", "Global stores", kNumber, "requests",
     "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
     "Stores to global memory. One instruction of one warp is one request."},
    {"global_store_sectors", "", kNumber, "", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", "",
     Shown::kNever},
    {"global_store_bytes", "Global bytes stored", kBytes, "", "32 * global_store_sectors",
     "The 32-byte sectors that global stores touched in L1, in bytes, whether or not the "
     "threads used all of each."},
    {"sectors_per_store", "Sectors a store request", kNumber, "sectors",
     "global_store_sectors / global_store_requests | "
     "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_st.ratio",
     "The 32-byte sectors that a warp touches with one global store. Neighbouring addresses "
     "need 4 for a float each, 8 for a double and 16 for a float4; scattered ones need up to "
     "32."},
    {"store_efficiency", "Use of stored sectors", kPercent, "",
     "100 * smsp__sass_average_data_bytes_per_sector_mem_global_op_st.ratio / 32 | "
     "smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct",
     "The share of the bytes in those sectors that the threads asked for.", Shown::kIfNotZero},
    {"local_load_requests", "Local loads", kNumber, "requests",
     "l1tex__t_requests_pipe_lsu_mem_local_op_ld.sum",
     "Loads from local memory. One instruction of one warp is one request."},
    {"local_load_sectors", "", kNumber, "", "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum", "",
     Shown::kNever},
    {"local_load_bytes", "Local bytes loaded", kBytes, "", "32 * local_load_sectors",
     "The 32-byte sectors that local loads touched in L1, in bytes, for spilled registers and "
     "arrays on the stack."},
    {"local_store_requests", "Local stores", kNumber, "requests",
     "l1tex__t_requests_pipe_lsu_mem_local_op_st.sum",
     "Stores to local memory. One instruction of one warp is one request."},
    {"local_store_sectors", "", kNumber, "", "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum", "",
     Shown::kNever},
    {"local_store_bytes", "Local bytes stored", kBytes, "", "32 * local_store_sectors",
     "The 32-byte sectors that local stores touched in L1, in bytes, for spilled registers and "
     "arrays on the stack."},
    {"shared_load_requests", "Shared loads", kNumber, "requests",
     "sum({sm,smsp}__inst_executed_op_shared_ld.sum, smsp__inst_executed_op_ldsm.sum | "
     "launch.no_ldsm)",
     "Loads from shared memory, of matrix fragments too. One instruction of one warp is one "
     "request."},
    {"shared_store_requests", "Shared stores", kNumber, "requests",
     "{sm,smsp}__inst_executed_op_shared_st.sum",
     "Stores to shared memory. Asynchronous copies into it are not counted."},
    {"shared_wavefronts", "Shared memory cycles", kNumber, "wavefronts",
     "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum | "
     "sum(l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum, "
     "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum)",
     "The rounds in which shared memory served its requests. A round takes a cycle and reaches "
     "one word in each of the 32 banks. "
     "Other operations share the path, so a kernel without shared memory has a few too."},
    {"bank_conflicts", "Bank conflicts", kNumber, "wavefronts",
     "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum | "
     "sum(l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum, "
     "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum)",
     "The extra rounds that were needed because a bank was wanted twice at once. The rounds "
     "that a wide access needs anyway are not among them."},
    {"conflict_ways", "Bank conflict degree", kNumber, "ways",
     "shared_wavefronts / (shared_wavefronts - bank_conflicts)",
     "How many times longer shared memory took than without conflicts: 1 is none, and 32 is a "
     "whole warp in one bank."},
});

std::span<const FigureRow> MemoryRows() { return kMemoryRows; }

}  // namespace warpline::server::kernels
