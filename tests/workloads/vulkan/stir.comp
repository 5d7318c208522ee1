#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(local_size_x_id = 0) in;
layout(binding = 0) buffer Data { uint words[]; };

void main() {
  uint i = gl_GlobalInvocationID.x;
  words[i] = Work(words[i] + i);
}
