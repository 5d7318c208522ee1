// The figures of the kernel's instructions.
#include <array>

#include "server/analysis/kernels/figure_table.h"

namespace warpline::server::kernels {

constexpr auto kPipeRows = std::to_array<FigureRow>({
    {"pipe_fma", "FP32 (FMA)", kPercent, "",
     "{sm,smsp}__pipe_fma_cycles_active.avg.pct_of_peak_sustained_{active,elapsed} | "
     "{sm,smsp}__inst_executed_pipe_fma.avg.pct_of_peak_sustained_{active,elapsed}",
     "The share of its peak, while the multiprocessor had work, of the pipe for FP32 sums and "
     "products, and integer products."},
    {"pipe_alu", "Integer and logic (ALU)", kPercent, "",
     "{sm,smsp}__pipe_alu_cycles_active.avg.pct_of_peak_sustained_{active,elapsed} | "
     "{sm,smsp}__inst_executed_pipe_alu.avg.pct_of_peak_sustained_{active,elapsed}",
     "The share of its peak, while the multiprocessor had work, of the pipe for integer sums, "
     "bit operations, comparisons and selections."},
    {"pipe_fp64", "FP64", kPercent, "",
     "{sm,smsp}__pipe_fp64_cycles_active.avg.pct_of_peak_sustained_{active,elapsed} | "
     "{sm,smsp}__inst_executed_pipe_fp64.avg.pct_of_peak_sustained_{active,elapsed}",
     "The share of its peak, while the multiprocessor had work, of the pipe for double "
     "precision. Its peak is half of FP32's on some data centre GPUs, and 1/32 or 1/64 on the "
     "others."},
    {"pipe_fp16", "FP16", kPercent, "",
     "{sm,smsp}__inst_executed_pipe_{fp16,fma_type_fp16}.avg.pct_of_peak_sustained_{active,"
     "elapsed}",
     "The share of its peak, while the multiprocessor had work, of the pipe for half precision "
     "outside the tensor cores."},
    {"pipe_tensor", "Tensor cores", kPercent, "",
     "{sm,smsp}__pipe_tensor_cycles_active{_v2,}.avg.pct_of_peak_sustained_{active,elapsed} | "
     "{sm,smsp}__pipe_tensor_op_hmma_cycles_active.avg.pct_of_peak_sustained_{active,elapsed}",
     "The share of its peak, while the multiprocessor had work, of the pipe for matrix "
     "products."},
    {"pipe_xu", "Special functions (XU)", kPercent, "",
     "{sm,smsp}__inst_executed_pipe_xu.avg.pct_of_peak_sustained_{active,elapsed}",
     "The share of its peak, while the multiprocessor had work, of the pipe for exp, log, sin, "
     "reciprocals, square roots and conversions between types."},
    {"pipe_lsu", "Load/store (LSU)", kPercent, "",
     "{sm,smsp}__inst_executed_pipe_lsu.avg.pct_of_peak_sustained_{active,elapsed}",
     "The share of its peak, while the multiprocessor had work, of the pipe for global, local "
     "and shared memory instructions, and shuffles."},
    {"pipe_tex", "Texture", kPercent, "",
     "{sm,smsp}__inst_executed_pipe_tex.avg.pct_of_peak_sustained_{active,elapsed}",
     "The share of its peak, while the multiprocessor had work, of the pipe for texture and "
     "surface instructions."},
    {"pipe_tma", "Bulk copies (TMA)", kPercent, "",
     "{sm,smsp}__inst_executed_pipe_tma.avg.pct_of_peak_sustained_{active,elapsed}",
     "The share of its peak, while the multiprocessor had work, of the pipe for asynchronous "
     "copies of whole tiles.",
     Shown::kIfKnown},
    {"pipe_adu", "Address divergence (ADU)", kPercent, "",
     "{sm,smsp}__inst_executed_pipe_adu.avg.pct_of_peak_sustained_{active,elapsed}",
     "The share of its peak, while the multiprocessor had work, of the pipe for indexed "
     "constant loads, indirect branches and barriers."},
    {"pipe_cbu", "Convergence (CBU)", kPercent, "",
     "{sm,smsp}__inst_executed_pipe_cbu.avg.pct_of_peak_sustained_{active,elapsed}",
     "The share of its peak, while the multiprocessor had work, of the pipe for splitting and "
     "rejoining a warp's threads."},
    {"pipe_uniform", "Uniform", kPercent, "",
     "{sm,smsp}__inst_executed_pipe_uniform.avg.pct_of_peak_sustained_{active,elapsed}",
     "The share of its peak, while the multiprocessor had work, of the pipe for values that are"
     " computed once for a whole warp."},
});

std::span<const FigureRow> PipeRows() { return kPipeRows; }

constexpr auto kInstructionRows = std::to_array<FigureRow>({
    {"mix_fp32", "FP32", kNumber, "thread instructions",
     "{sm,smsp}__sass_thread_inst_executed_op_fp32_pred_on.sum",
     "Single-precision instructions, counted for each thread that ran them."},
    {"mix_fp64", "FP64", kNumber, "thread instructions",
     "{sm,smsp}__sass_thread_inst_executed_op_fp64_pred_on.sum",
     "Double-precision instructions, counted for each thread that ran them."},
    {"mix_fp16", "FP16", kNumber, "thread instructions",
     "{sm,smsp}__sass_thread_inst_executed_op_fp16_pred_on.sum",
     "Half-precision instructions, counted for each thread that ran them."},
    {"mix_integer", "Integer", kNumber, "thread instructions",
     "{sm,smsp}__sass_thread_inst_executed_op_integer_pred_on.sum",
     "Integer instructions, address arithmetic included, counted for each thread that ran them."},
    {"mix_bit", "Bit manipulation", kNumber, "thread instructions",
     "{sm,smsp}__sass_thread_inst_executed_op_bit_pred_on.sum",
     "Instructions on bit fields, counted for each thread that ran them."},
    {"mix_conversion", "Conversion", kNumber, "thread instructions",
     "{sm,smsp}__sass_thread_inst_executed_op_conversion_pred_on.sum",
     "Conversions between number types, counted for each thread that ran them."},
    {"mix_memory", "Memory", kNumber, "thread instructions",
     "{sm,smsp}__sass_thread_inst_executed_op_memory_pred_on.sum",
     "Loads, stores and atomic operations, counted for each thread that ran them."},
    {"mix_control", "Control", kNumber, "thread instructions",
     "{sm,smsp}__sass_thread_inst_executed_op_control_pred_on.sum",
     "Branches, calls and exits, counted for each thread that ran them."},
    {"mix_communication", "Between threads", kNumber, "thread instructions",
     "{sm,smsp}__sass_thread_inst_executed_op_inter_thread_communication_pred_on.sum",
     "Shuffles and votes, counted for each thread that ran them."},
    {"mix_uniform", "Uniform", kNumber, "thread instructions",
     "{sm,smsp}__sass_thread_inst_executed_op_uniform_pred_on.sum",
     "Instructions on values that a whole warp shares, counted for each thread that ran them."},
    {"mix_other", "Other", kNumber, "thread instructions",
     "{sm,smsp}__sass_thread_inst_executed_op_misc_pred_on.sum",
     "Moves, barriers and the rest, counted for each thread that ran them."},
});

std::span<const FigureRow> InstructionRows() { return kInstructionRows; }

constexpr auto kArithmeticRows = std::to_array<FigureRow>({
    {"fp32_fmas", "FP32 fused multiply-adds", kNumber, "thread instructions",
     "{sm,smsp}__sass_thread_inst_executed_op_ffma_pred_on.sum | "
     "smsp__sass_thread_inst_executed_op_ffma_pred_on.sum.per_cycle_elapsed * cycles",
     "Instructions that compute a * b + c, counted for each thread that ran them."},
    {"fp32_adds", "", kNumber, "",
     "{sm,smsp}__sass_thread_inst_executed_op_fadd_pred_on.sum | "
     "smsp__sass_thread_inst_executed_op_fadd_pred_on.sum.per_cycle_elapsed * cycles",
     "", Shown::kNever},
    {"fp32_products", "", kNumber, "",
     "{sm,smsp}__sass_thread_inst_executed_op_fmul_pred_on.sum | "
     "smsp__sass_thread_inst_executed_op_fmul_pred_on.sum.per_cycle_elapsed * cycles",
     "", Shown::kNever},
    {"fp32_operations", "FP32 operations", kNumber, "FLOP",
     "fp32_adds + fp32_products + 2 * fp32_fmas",
     "Sums and products. A fused multiply-add counts as two."},
    {"fp32_rate", "FP32 rate", v1::FIGURE_UNIT_FLOPS, "", "1000000000 * fp32_operations / duration",
     "Those operations, a second.", Shown::kIfNotZero},
    {"fp32_peak", "FP32 peak", v1::FIGURE_UNIT_FLOPS, "",
     "2 * {sm,smsp}__sass_thread_inst_executed_op_ffma_pred_on.sum.peak_sustained * sm_clock",
     "The rate of nothing but fused multiply-adds, at the measured clock."},
    {"fp64_fmas", "FP64 fused multiply-adds", kNumber, "thread instructions",
     "{sm,smsp}__sass_thread_inst_executed_op_dfma_pred_on.sum | "
     "smsp__sass_thread_inst_executed_op_dfma_pred_on.sum.per_cycle_elapsed * cycles",
     "Instructions that compute a * b + c, counted for each thread that ran them.",
     Shown::kIfNotZero},
    {"fp64_adds", "", kNumber, "",
     "{sm,smsp}__sass_thread_inst_executed_op_dadd_pred_on.sum | "
     "smsp__sass_thread_inst_executed_op_dadd_pred_on.sum.per_cycle_elapsed * cycles",
     "", Shown::kNever},
    {"fp64_products", "", kNumber, "",
     "{sm,smsp}__sass_thread_inst_executed_op_dmul_pred_on.sum | "
     "smsp__sass_thread_inst_executed_op_dmul_pred_on.sum.per_cycle_elapsed * cycles",
     "", Shown::kNever},
    {"fp64_operations", "FP64 operations", kNumber, "FLOP",
     "fp64_adds + fp64_products + 2 * fp64_fmas",
     "Sums and products. A fused multiply-add counts as two."},
    {"fp64_rate", "FP64 rate", v1::FIGURE_UNIT_FLOPS, "", "1000000000 * fp64_operations / duration",
     "Those operations, a second.", Shown::kIfNotZero},
    {"fp64_peak", "FP64 peak", v1::FIGURE_UNIT_FLOPS, "",
     "2 * {sm,smsp}__sass_thread_inst_executed_op_dfma_pred_on.sum.peak_sustained * sm_clock",
     "The rate of nothing but fused multiply-adds, at the measured clock."},
    {"fp16_fmas", "FP16 fused multiply-adds", kNumber, "thread instructions",
     "{sm,smsp}__sass_thread_inst_executed_op_hfma_pred_on.sum | "
     "smsp__sass_thread_inst_executed_op_hfma_pred_on.sum.per_cycle_elapsed * cycles",
     "Instructions that compute a * b + c, counted for each thread that ran them. The compiler "
     "also uses a few to load constants.",
     Shown::kIfNotZero},
    {"fp16_adds", "", kNumber, "",
     "{sm,smsp}__sass_thread_inst_executed_op_hadd_pred_on.sum | "
     "smsp__sass_thread_inst_executed_op_hadd_pred_on.sum.per_cycle_elapsed * cycles",
     "", Shown::kNever},
    {"fp16_products", "", kNumber, "",
     "{sm,smsp}__sass_thread_inst_executed_op_hmul_pred_on.sum | "
     "smsp__sass_thread_inst_executed_op_hmul_pred_on.sum.per_cycle_elapsed * cycles",
     "", Shown::kNever},
    {"fp16_operations", "FP16 operations, at most", kNumber, "FLOP",
     "unless_idle(pipe_fp16, 2 * (fp16_adds + fp16_products + 2 * fp16_fmas))",
     "Sums and products. A fused multiply-add counts as two. Each instruction is taken to work "
     "on a pair of values, so code on single halves does half as many. Instructions that only "
     "load constants bypass the FP16 pipe, and count as none if it is idle."},
    {"fp16_rate", "FP16 rate, at most", v1::FIGURE_UNIT_FLOPS, "",
     "1000000000 * fp16_operations / duration", "Those operations, a second.", Shown::kIfNotZero},
    {"fp16_peak", "FP16 peak", v1::FIGURE_UNIT_FLOPS, "",
     "4 * {sm,smsp}__sass_thread_inst_executed_op_hfma_pred_on.sum.peak_sustained * sm_clock",
     "The rate of nothing but fused multiply-adds, at the measured clock."},
    {"tensor_operations", "Tensor operations", kNumber, "FLOP",
     "some(tensor_fp16, tensor_bf16, tensor_tf32, tensor_fp8, tensor_int8, tensor_fp64) | "
     "sum(tensor_fp16, tensor_bf16 + tensor_tf32 | launch.no_bf16, tensor_fp8 | launch.no_fp8)",
     "Sums and products on the tensor cores, with inputs of any type."},
    {"tensor_rate", "Tensor rate", v1::FIGURE_UNIT_FLOPS, "",
     "1000000000 * tensor_operations / duration", "Those operations, a second.", Shown::kIfNotZero},
    {"tensor_peak", "Tensor peak", v1::FIGURE_UNIT_FLOPS, "",
     "sm_clock * (tensor_operations / some(tensor_fp16 / tensor_fp16_peak, tensor_bf16 / "
     "tensor_bf16_peak, tensor_tf32 / tensor_tf32_peak, tensor_fp8 / tensor_fp8_peak, "
     "tensor_int8 / tensor_int8_peak, tensor_fp64 / tensor_fp64_peak) | tensor_fp16_peak)",
     "The tensor cores' highest rate on dense matrices for the kernel's input types, or for "
     "FP16 if it used none, at the measured clock. Structured sparsity can double it."},
    {"tensor_fp16", "Tensor operations on FP16", kNumber, "FLOP",
     "sm__ops_path_tensor_src_fp16.sum | sum(sm__ops_path_tensor_src_fp16_dst_fp16.sum, "
     "sm__ops_path_tensor_src_{fp16_dst_fp32,fp16_bf16_tf32_dst_fp32}.sum)",
     "Those of them whose inputs were FP16.", Shown::kIfNotZero},
    {"tensor_fp16_peak", "", kNumber, "",
     "sm__ops_path_tensor_src_{fp16,fp16_dst_fp16}.sum.peak_sustained / launch.sparsity_gain", "",
     Shown::kNever},
    {"tensor_bf16", "Tensor operations on BF16", kNumber, "FLOP",
     "sm__ops_path_tensor_src_bf16_dst_fp32.sum", "Those of them whose inputs were BF16.",
     Shown::kIfNotZero},
    {"tensor_bf16_peak", "", kNumber, "",
     "sm__ops_path_tensor_src_bf16_dst_fp32.sum.peak_sustained / launch.sparsity_gain", "",
     Shown::kNever},
    {"tensor_tf32", "Tensor operations on TF32", kNumber, "FLOP",
     "sm__ops_path_tensor_src_tf32_dst_fp32.sum", "Those of them whose inputs were TF32.",
     Shown::kIfNotZero},
    {"tensor_tf32_peak", "", kNumber, "",
     "sm__ops_path_tensor_src_tf32_dst_fp32.sum.peak_sustained / launch.sparsity_gain", "",
     Shown::kNever},
    {"tensor_fp8", "Tensor operations on FP8", kNumber, "FLOP",
     "sm__ops_path_tensor_src_fp8.sum | "
     "sum(sm__ops_path_tensor_src_{fp8,fp4_fp6_fp8}_dst_fp16.sum, "
     "sm__ops_path_tensor_src_{fp8,fp4_fp6_fp8}_dst_fp32.sum)",
     "Those of them whose inputs were FP8.", Shown::kIfNotZero},
    {"tensor_fp8_peak", "", kNumber, "",
     "sm__ops_path_tensor_src_{fp8,fp8_dst_fp16,fp4_fp6_fp8_dst_fp16}.sum.peak_sustained / "
     "launch.sparsity_gain",
     "", Shown::kNever},
    {"tensor_int8", "Tensor operations on INT8", kNumber, "FLOP",
     "sm__ops_path_tensor_src_int8.sum", "Those of them whose inputs were INT8.",
     Shown::kIfNotZero},
    {"tensor_int8_peak", "", kNumber, "",
     "sm__ops_path_tensor_src_int8.sum.peak_sustained / launch.sparsity_gain", "", Shown::kNever},
    {"tensor_fp64", "Tensor operations on FP64", kNumber, "FLOP",
     "sm__ops_path_tensor_src_fp64.sum", "Those of them whose inputs were FP64.",
     Shown::kIfNotZero},
    {"tensor_fp64_peak", "", kNumber, "", "sm__ops_path_tensor_src_fp64.sum.peak_sustained", "",
     Shown::kNever},
    {"intensity", "Arithmetic intensity", kNumber, "FLOP a byte",
     "sum(fp32_operations, fp64_operations, fp16_operations, tensor_operations) / dram_bytes",
     "All measured operations for each byte of DRAM traffic: the roofline's horizontal axis. "
     "With FP16 operations it is an upper bound, as they are."},
});

std::span<const FigureRow> ArithmeticRows() { return kArithmeticRows; }

}  // namespace warpline::server::kernels
