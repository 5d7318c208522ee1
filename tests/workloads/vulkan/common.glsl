// The layout of Constants in pipelines.h.
layout(push_constant) uniform Constants {
  vec4 area;
  uint seed;
  uint rounds;
};

uint Mix(uint value) { return (value ^ value >> 15) * 0x2c1b3c6du + 1u; }

// Integers give the same result on every run, and no compiler can shorten this loop.
uint Work(uint value) {
  for (uint i = 0; i <= rounds; ++i) value = Mix(value ^ seed);
  return value;
}
