#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

// Slow to compile and quick to run: the driver inlines thousands of calls, and folds them into one
// number. So creating it is slow even on lavapipe, which makes machine code at the first draw.
layout(constant_id = 1) const uint kMaterial = 0;
layout(location = 0) out vec4 color;

#define EIGHT_TIMES(f) f(f(f(f(f(f(f(f(value))))))))
uint Mix8(uint value) { return EIGHT_TIMES(Mix); }
uint Mix64(uint value) { return EIGHT_TIMES(Mix8); }
uint Mix512(uint value) { return EIGHT_TIMES(Mix64); }
uint Mix4096(uint value) { return EIGHT_TIMES(Mix512); }

void main() { color = unpackUnorm4x8(Mix4096(kMaterial) + seed); }
