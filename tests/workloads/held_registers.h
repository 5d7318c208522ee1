// The parts of attach_cases that are machine code.
#pragma once

#include <cstdint>

// Fills the vector, x87 and general registers, the flags and the red zone, spins for about a
// millisecond, and tells whether all is still there.
bool KeepsRegisters();

// Spins in code that has no file, unwind table or frame pointer, as a JIT compiler's may.
uint64_t SpinInGeneratedCode();
