// A WebGPU program on wgpu-native: each frame has a compute pass and two render passes.
// Usage: wgpu_passes FRAMES labelled|plain      Prints a checksum of the last frame.
//
// wgpu hands labels to Vulkan only if the instance has the debug flag.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wgpu.h>

#define TEXT(text) ((WGPUStringView){text, WGPU_STRLEN})

enum { kSide = 64, kBytes = kSide * kSide * 4 };

static const char kShaders[] =
    "@group(0) @binding(0) var<storage, read_write> cells: array<u32>;\n"
    "@compute @workgroup_size(64) fn grow(@builtin(global_invocation_id) id: vec3u) {\n"
    "  cells[id.x] = cells[id.x] * 31u + id.x;\n"
    "}\n"
    "@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {\n"
    "  return vec4f(f32(i & 1u) * 4.0 - 1.0, f32(i & 2u) * 2.0 - 1.0, 0.0, 1.0);\n"
    "}\n"
    "@fragment fn shade(@builtin(position) at: vec4f) -> @location(0) vec4f {\n"
    "  return vec4f(at.xy / 64.0, 0.0, 1.0);\n"
    "}\n";

typedef struct {
  WGPUDevice device;
  WGPUComputePipeline grow;
  WGPURenderPipeline gradient;
  WGPUBuffer cells, results;
  WGPUBindGroup bindings;
  WGPUTexture image;
  WGPUTextureView view;
} Program;

static void Require(int condition, WGPUStringView message) {
  if (condition) return;
  fprintf(stderr, "wgpu_passes: %.*s\n", (int)message.length, message.data);
  exit(1);
}

static void KeepAdapter(WGPURequestAdapterStatus status, WGPUAdapter adapter,
                        WGPUStringView message, void* kept, void* unused) {
  Require(status == WGPURequestAdapterStatus_Success, message);
  *(WGPUAdapter*)kept = adapter;
}

static void KeepDevice(WGPURequestDeviceStatus status, WGPUDevice device, WGPUStringView message,
                       void* kept, void* unused) {
  Require(status == WGPURequestDeviceStatus_Success, message);
  *(WGPUDevice*)kept = device;
}

static void CheckMapping(WGPUMapAsyncStatus status, WGPUStringView message, void* unused1,
                         void* unused2) {
  Require(status == WGPUMapAsyncStatus_Success, message);
}

// wgpu-native calls these callbacks before the requests return.
static WGPUDevice OpenDevice(WGPUInstanceFlag flags) {
  const WGPUInstanceExtras extras = {.chain.sType = (WGPUSType)WGPUSType_InstanceExtras,
                                     .backends = WGPUInstanceBackend_Vulkan,
                                     .flags = flags};
  WGPUInstance instance = wgpuCreateInstance(&(WGPUInstanceDescriptor){&extras.chain});
  WGPUAdapter adapter = NULL;
  wgpuInstanceRequestAdapter(
      instance, NULL,
      (WGPURequestAdapterCallbackInfo){.callback = KeepAdapter, .userdata1 = &adapter});
  WGPUDevice device = NULL;
  wgpuAdapterRequestDevice(
      adapter, NULL, (WGPURequestDeviceCallbackInfo){.callback = KeepDevice, .userdata1 = &device});
  return device;
}

static Program Prepare(WGPUDevice device) {
  const WGPUShaderSourceWGSL source = {{.sType = WGPUSType_ShaderSourceWGSL}, TEXT(kShaders)};
  WGPUShaderModule module = wgpuDeviceCreateShaderModule(
      device, &(WGPUShaderModuleDescriptor){&source.chain, TEXT("garden")});
  const WGPUColorTargetState color = {.format = WGPUTextureFormat_RGBA8Unorm,
                                      .writeMask = WGPUColorWriteMask_All};
  const WGPUFragmentState fragment = {
      .module = module, .entryPoint = TEXT("shade"), .targetCount = 1, .targets = &color};
  const WGPURenderPipelineDescriptor gradient = {
      .label = TEXT("gradient"),
      .vertex = {.module = module, .entryPoint = TEXT("cover")},
      .primitive.topology = WGPUPrimitiveTopology_TriangleList,
      .multisample = {.count = 1, .mask = ~0u},
      .fragment = &fragment};
  const WGPUComputePipelineDescriptor grow = {
      .label = TEXT("grow"), .compute = {.module = module, .entryPoint = TEXT("grow")}};
  const WGPUBufferDescriptor cells = {.usage = WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc,
                                      .size = kBytes};
  const WGPUBufferDescriptor results = {.usage = WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst,
                                        .size = 2 * kBytes};
  const WGPUTextureDescriptor image = {
      .usage = WGPUTextureUsage_RenderAttachment | WGPUTextureUsage_CopySrc,
      .dimension = WGPUTextureDimension_2D,
      .size = {kSide, kSide, 1},
      .format = color.format,
      .mipLevelCount = 1,
      .sampleCount = 1};
  Program program = {.device = device,
                     .grow = wgpuDeviceCreateComputePipeline(device, &grow),
                     .gradient = wgpuDeviceCreateRenderPipeline(device, &gradient),
                     .cells = wgpuDeviceCreateBuffer(device, &cells),
                     .results = wgpuDeviceCreateBuffer(device, &results),
                     .image = wgpuDeviceCreateTexture(device, &image)};
  const WGPUBindGroupDescriptor bindings = {
      .layout = wgpuComputePipelineGetBindGroupLayout(program.grow, 0),
      .entryCount = 1,
      .entries = &(WGPUBindGroupEntry){.buffer = program.cells, .size = kBytes}};
  program.bindings = wgpuDeviceCreateBindGroup(device, &bindings);
  program.view = wgpuTextureCreateView(program.image, NULL);
  return program;
}

static void Render(const Program* program, WGPUCommandEncoder encoder, const char* label,
                   int draws) {
  const WGPURenderPassColorAttachment color = {.view = program->view,
                                               .depthSlice = WGPU_DEPTH_SLICE_UNDEFINED,
                                               .loadOp = WGPULoadOp_Clear,
                                               .storeOp = WGPUStoreOp_Store};
  const WGPURenderPassDescriptor description = {
      .label = TEXT(label), .colorAttachmentCount = 1, .colorAttachments = &color};
  WGPURenderPassEncoder pass = wgpuCommandEncoderBeginRenderPass(encoder, &description);
  wgpuRenderPassEncoderSetPipeline(pass, program->gradient);
  wgpuRenderPassEncoderPushDebugGroup(pass, TEXT("layers"));
  for (int i = 0; i < draws; ++i) wgpuRenderPassEncoderDraw(pass, 3, 1, 0, 0);
  wgpuRenderPassEncoderPopDebugGroup(pass);
  wgpuRenderPassEncoderEnd(pass);
  wgpuRenderPassEncoderRelease(pass);
}

static void DrawFrame(const Program* program) {
  WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(program->device, NULL);
  WGPUComputePassEncoder pass = wgpuCommandEncoderBeginComputePass(
      encoder, &(WGPUComputePassDescriptor){.label = TEXT("growth")});
  wgpuComputePassEncoderSetPipeline(pass, program->grow);
  wgpuComputePassEncoderSetBindGroup(pass, 0, program->bindings, 0, NULL);
  wgpuComputePassEncoderDispatchWorkgroups(pass, kSide, 1, 1);
  wgpuComputePassEncoderEnd(pass);
  wgpuComputePassEncoderRelease(pass);
  Render(program, encoder, "backdrop", 1);
  Render(program, encoder, "foliage", 3);
  wgpuCommandEncoderCopyBufferToBuffer(encoder, program->cells, 0, program->results, 0, kBytes);
  wgpuCommandEncoderCopyTextureToBuffer(
      encoder,
      &(WGPUTexelCopyTextureInfo){.texture = program->image, .aspect = WGPUTextureAspect_All},
      &(WGPUTexelCopyBufferInfo){{kBytes, kSide * 4, kSide}, program->results},
      &(WGPUExtent3D){kSide, kSide, 1});
  WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder, NULL);
  wgpuQueueSubmit(wgpuDeviceGetQueue(program->device), 1, &commands);
  wgpuCommandBufferRelease(commands);
  wgpuCommandEncoderRelease(encoder);
}

int main(int argc, char** argv) {
  if (argc != 3) return fputs("Usage: wgpu_passes FRAMES labelled|plain\n", stderr), 2;
  const int labelled = strcmp(argv[2], "labelled") == 0;
  const Program program =
      Prepare(OpenDevice(labelled ? WGPUInstanceFlag_Debug : WGPUInstanceFlag_Default));
  for (int frames = atoi(argv[1]); frames > 0; --frames) DrawFrame(&program);
  wgpuBufferMapAsync(program.results, WGPUMapMode_Read, 0, 2 * kBytes,
                     (WGPUBufferMapCallbackInfo){.callback = CheckMapping});
  wgpuDevicePoll(program.device, /*wait=*/1, NULL);
  const unsigned char* bytes = wgpuBufferGetConstMappedRange(program.results, 0, 2 * kBytes);
  unsigned long long checksum = 0;
  for (int i = 0; i < 2 * kBytes; ++i) checksum = (checksum ^ bytes[i]) * 0x100000001b3;
  printf("{\"checksum\": \"%016llx\"}\n", checksum);
  return 0;
}
