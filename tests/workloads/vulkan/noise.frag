#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(constant_id = 1) const uint kMaterial = 0;
layout(location = 0) out vec4 color;

void main() {
  color = unpackUnorm4x8(Work(uint(gl_FragCoord.x) << 16 | uint(gl_FragCoord.y)) + kMaterial);
}
