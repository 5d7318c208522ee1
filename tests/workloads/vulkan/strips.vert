#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

// Each six vertices cover one of this many strips of the area.
layout(constant_id = 2) const int kStrips = 1;

void main() {
  int corner = gl_VertexIndex % 6;
  vec2 place = vec2(gl_VertexIndex / 6 + (0x32 >> corner & 1), 0x2c >> corner & 1);
  gl_Position = vec4((area.xy + place / vec2(kStrips, 1) * area.zw) * 2 - 1, 0.5, 1);
}
