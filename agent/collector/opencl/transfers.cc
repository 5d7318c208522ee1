// Reads, writes, copies and fills.

#include "agent/collector/opencl/command.h"
#include "agent/collector/opencl/memory.h"

namespace warpline::collector::opencl {
namespace {

using enum wire::OpenClOperation;
using enum wire::OpenClPlace;

// A copy between a pinned buffer and another is how AMD advises to upload and download. Two pinned
// ones are how a program for an integrated GPU keeps its data.
void DescribeBufferCopy(Accepted* accepted, cl_mem from, cl_mem to, uint64_t bytes) {
  const wire::OpenClPlace source = PlaceOfObject(from);
  const wire::OpenClPlace destination = PlaceOfObject(to);
  const bool alike = source == destination;
  accepted->IsTransfer(kCopy, alike ? kDevice : source, alike ? kDevice : destination, bytes);
}

cl_int EnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                         size_t bytes, void* host, cl_uint count, const cl_event* waits,
                         cl_event* event) {
  return EnqueueWork(
      {"clEnqueueReadBuffer", queue, count, waits, event, blocking},
      [&](cl_event* out) {
        return next.clEnqueueReadBuffer(queue, buffer, blocking, offset, bytes, host, count, waits,
                                        out);
      },
      [&](Accepted& accepted) {
        accepted.IsTransfer(kCopy, kDevice, PlaceOfAddress(host), bytes);
      });
}

cl_int EnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                          size_t bytes, const void* host, cl_uint count, const cl_event* waits,
                          cl_event* event) {
  return EnqueueWork(
      {"clEnqueueWriteBuffer", queue, count, waits, event, blocking},
      [&](cl_event* out) {
        return next.clEnqueueWriteBuffer(queue, buffer, blocking, offset, bytes, host, count, waits,
                                         out);
      },
      [&](Accepted& accepted) {
        accepted.IsTransfer(kCopy, PlaceOfAddress(host), kDevice, bytes);
      });
}

cl_int EnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                         size_t to_offset, size_t bytes, cl_uint count, const cl_event* waits,
                         cl_event* event) {
  return EnqueueWork(
      {"clEnqueueCopyBuffer", queue, count, waits, event},
      [&](cl_event* out) {
        return next.clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, bytes, count,
                                        waits, out);
      },
      [&](Accepted& accepted) { DescribeBufferCopy(&accepted, from, to, bytes); });
}

cl_int EnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                             const size_t* origin, const size_t* host_origin, const size_t* region,
                             size_t row_pitch, size_t slice_pitch, size_t host_row_pitch,
                             size_t host_slice_pitch, void* host, cl_uint count,
                             const cl_event* waits, cl_event* event) {
  return EnqueueWork(
      {"clEnqueueReadBufferRect", queue, count, waits, event, blocking},
      [&](cl_event* out) {
        return next.clEnqueueReadBufferRect(queue, buffer, blocking, origin, host_origin, region,
                                            row_pitch, slice_pitch, host_row_pitch,
                                            host_slice_pitch, host, count, waits, out);
      },
      [&](Accepted& accepted) {
        accepted.IsTransfer(kCopy, kDevice, PlaceOfAddress(host), Volume(region));
      });
}

cl_int EnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                              const size_t* origin, const size_t* host_origin, const size_t* region,
                              size_t row_pitch, size_t slice_pitch, size_t host_row_pitch,
                              size_t host_slice_pitch, const void* host, cl_uint count,
                              const cl_event* waits, cl_event* event) {
  return EnqueueWork(
      {"clEnqueueWriteBufferRect", queue, count, waits, event, blocking},
      [&](cl_event* out) {
        return next.clEnqueueWriteBufferRect(queue, buffer, blocking, origin, host_origin, region,
                                             row_pitch, slice_pitch, host_row_pitch,
                                             host_slice_pitch, host, count, waits, out);
      },
      [&](Accepted& accepted) {
        accepted.IsTransfer(kCopy, PlaceOfAddress(host), kDevice, Volume(region));
      });
}

cl_int EnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to,
                             const size_t* from_origin, const size_t* to_origin,
                             const size_t* region, size_t from_row_pitch, size_t from_slice_pitch,
                             size_t to_row_pitch, size_t to_slice_pitch, cl_uint count,
                             const cl_event* waits, cl_event* event) {
  return EnqueueWork(
      {"clEnqueueCopyBufferRect", queue, count, waits, event},
      [&](cl_event* out) {
        return next.clEnqueueCopyBufferRect(queue, from, to, from_origin, to_origin, region,
                                            from_row_pitch, from_slice_pitch, to_row_pitch,
                                            to_slice_pitch, count, waits, out);
      },
      [&](Accepted& accepted) { DescribeBufferCopy(&accepted, from, to, Volume(region)); });
}

cl_int EnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void* pattern,
                         size_t pattern_bytes, size_t offset, size_t bytes, cl_uint count,
                         const cl_event* waits, cl_event* event) {
  return EnqueueWork(
      {"clEnqueueFillBuffer", queue, count, waits, event},
      [&](cl_event* out) {
        return next.clEnqueueFillBuffer(queue, buffer, pattern, pattern_bytes, offset, bytes, count,
                                        waits, out);
      },
      [&](Accepted& accepted) { accepted.IsTransfer(kFill, kHost, kDevice, bytes); });
}

cl_int EnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocking,
                        const size_t* origin, const size_t* region, size_t row_pitch,
                        size_t slice_pitch, void* host, cl_uint count, const cl_event* waits,
                        cl_event* event) {
  return EnqueueWork(
      {"clEnqueueReadImage", queue, count, waits, event, blocking},
      [&](cl_event* out) {
        return next.clEnqueueReadImage(queue, image, blocking, origin, region, row_pitch,
                                       slice_pitch, host, count, waits, out);
      },
      [&](Accepted& accepted) {
        accepted.IsTransfer(kCopy, kImage, PlaceOfAddress(host), ImageBytes(image, region));
      });
}

cl_int EnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocking,
                         const size_t* origin, const size_t* region, size_t row_pitch,
                         size_t slice_pitch, const void* host, cl_uint count, const cl_event* waits,
                         cl_event* event) {
  return EnqueueWork(
      {"clEnqueueWriteImage", queue, count, waits, event, blocking},
      [&](cl_event* out) {
        return next.clEnqueueWriteImage(queue, image, blocking, origin, region, row_pitch,
                                        slice_pitch, host, count, waits, out);
      },
      [&](Accepted& accepted) {
        accepted.IsTransfer(kCopy, PlaceOfAddress(host), kImage, ImageBytes(image, region));
      });
}

cl_int EnqueueCopyImage(cl_command_queue queue, cl_mem from, cl_mem to, const size_t* from_origin,
                        const size_t* to_origin, const size_t* region, cl_uint count,
                        const cl_event* waits, cl_event* event) {
  return EnqueueWork(
      {"clEnqueueCopyImage", queue, count, waits, event},
      [&](cl_event* out) {
        return next.clEnqueueCopyImage(queue, from, to, from_origin, to_origin, region, count,
                                       waits, out);
      },
      [&](Accepted& accepted) {
        accepted.IsTransfer(kCopy, kImage, kImage, ImageBytes(from, region));
      });
}

cl_int EnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem image, cl_mem buffer,
                                const size_t* origin, const size_t* region, size_t offset,
                                cl_uint count, const cl_event* waits, cl_event* event) {
  return EnqueueWork(
      {"clEnqueueCopyImageToBuffer", queue, count, waits, event},
      [&](cl_event* out) {
        return next.clEnqueueCopyImageToBuffer(queue, image, buffer, origin, region, offset, count,
                                               waits, out);
      },
      [&](Accepted& accepted) {
        accepted.IsTransfer(kCopy, kImage, PlaceOfObject(buffer), ImageBytes(image, region));
      });
}

cl_int EnqueueCopyBufferToImage(cl_command_queue queue, cl_mem buffer, cl_mem image, size_t offset,
                                const size_t* origin, const size_t* region, cl_uint count,
                                const cl_event* waits, cl_event* event) {
  return EnqueueWork(
      {"clEnqueueCopyBufferToImage", queue, count, waits, event},
      [&](cl_event* out) {
        return next.clEnqueueCopyBufferToImage(queue, buffer, image, offset, origin, region, count,
                                               waits, out);
      },
      [&](Accepted& accepted) {
        accepted.IsTransfer(kCopy, PlaceOfObject(buffer), kImage, ImageBytes(image, region));
      });
}

cl_int EnqueueFillImage(cl_command_queue queue, cl_mem image, const void* color,
                        const size_t* origin, const size_t* region, cl_uint count,
                        const cl_event* waits, cl_event* event) {
  return EnqueueWork(
      {"clEnqueueFillImage", queue, count, waits, event},
      [&](cl_event* out) {
        return next.clEnqueueFillImage(queue, image, color, origin, region, count, waits, out);
      },
      [&](Accepted& accepted) {
        accepted.IsTransfer(kFill, kHost, kImage, ImageBytes(image, region));
      });
}

cl_int EnqueueSvmMemcpy(cl_command_queue queue, cl_bool blocking, void* to, const void* from,
                        size_t bytes, cl_uint count, const cl_event* waits, cl_event* event) {
  return EnqueueWork(
      {"clEnqueueSVMMemcpy", queue, count, waits, event, blocking},
      [&](cl_event* out) {
        return next.clEnqueueSVMMemcpy(queue, blocking, to, from, bytes, count, waits, out);
      },
      [&](Accepted& accepted) {
        accepted.IsTransfer(kCopy, PlaceOfAddress(from), PlaceOfAddress(to), bytes);
      });
}

cl_int EnqueueSvmMemFill(cl_command_queue queue, void* to, const void* pattern,
                         size_t pattern_bytes, size_t bytes, cl_uint count, const cl_event* waits,
                         cl_event* event) {
  return EnqueueWork(
      {"clEnqueueSVMMemFill", queue, count, waits, event},
      [&](cl_event* out) {
        return next.clEnqueueSVMMemFill(queue, to, pattern, pattern_bytes, bytes, count, waits,
                                        out);
      },
      [&](Accepted& accepted) { accepted.IsTransfer(kFill, kHost, PlaceOfAddress(to), bytes); });
}

}  // namespace

void WrapTransfers(cl_icd_dispatch* table) {
  table->clEnqueueReadBuffer = EnqueueReadBuffer;
  table->clEnqueueWriteBuffer = EnqueueWriteBuffer;
  table->clEnqueueCopyBuffer = EnqueueCopyBuffer;
  table->clEnqueueReadBufferRect = EnqueueReadBufferRect;
  table->clEnqueueWriteBufferRect = EnqueueWriteBufferRect;
  table->clEnqueueCopyBufferRect = EnqueueCopyBufferRect;
  table->clEnqueueFillBuffer = EnqueueFillBuffer;
  table->clEnqueueReadImage = EnqueueReadImage;
  table->clEnqueueWriteImage = EnqueueWriteImage;
  table->clEnqueueCopyImage = EnqueueCopyImage;
  table->clEnqueueCopyImageToBuffer = EnqueueCopyImageToBuffer;
  table->clEnqueueCopyBufferToImage = EnqueueCopyBufferToImage;
  table->clEnqueueFillImage = EnqueueFillImage;
  table->clEnqueueSVMMemcpy = EnqueueSvmMemcpy;
  table->clEnqueueSVMMemFill = EnqueueSvmMemFill;
}

}  // namespace warpline::collector::opencl
