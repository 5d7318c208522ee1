#include "tests/workloads/vulkan/commands.h"

#include <mutex>

namespace vulkan_cases {
namespace {

constexpr VkAccessFlags kAnyAccess = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
constexpr VkPipelineStageFlags kAnyStage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;

void SubmitWithTimelines(VkQueue queue, const Submission& submission) {
  const auto describe = [&](VkSemaphore semaphore) -> VkSemaphoreSubmitInfo {
    return {VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO, nullptr, semaphore, submission.value,
            kAnyStage};
  };
  std::vector<VkSemaphoreSubmitInfo> waits;
  waits.reserve(submission.waits.size());
  for (VkSemaphore semaphore : submission.waits) waits.push_back(describe(semaphore));
  const VkSemaphoreSubmitInfo signal = describe(submission.signal);
  std::vector<VkCommandBufferSubmitInfo> buffers;
  buffers.reserve(submission.commands.size());
  for (const Commands* commands : submission.commands) {
    buffers.push_back({VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, nullptr, commands->handle});
  }
  const VkSubmitInfo2 info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO_2,
                              .waitSemaphoreInfoCount = static_cast<uint32_t>(waits.size()),
                              .pWaitSemaphoreInfos = waits.data(),
                              .commandBufferInfoCount = static_cast<uint32_t>(buffers.size()),
                              .pCommandBufferInfos = buffers.data(),
                              .signalSemaphoreInfoCount = submission.signal != nullptr,
                              .pSignalSemaphoreInfos = &signal};
  Check(vkQueueSubmit2(queue, 1, &info, submission.fence));
}

}  // namespace

VkDebugUtilsLabelEXT LabelInfo(const char* name) {
  return {.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, .pLabelName = name};
}

Commands::Commands(Gpu& gpu, const Queue& queue, VkCommandBufferLevel level)
    : gpu_(gpu), primary_(level == VK_COMMAND_BUFFER_LEVEL_PRIMARY) {
  pool_ = gpu.Make(
      vkCreateCommandPool, vkDestroyCommandPool,
      {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = queue.family});
  const VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                            .commandPool = pool_,
                                            .level = level,
                                            .commandBufferCount = 1};
  Check(vkAllocateCommandBuffers(gpu.device, &info, &handle));
}

void Commands::Begin(VkCommandBufferUsageFlags usage, const Target* inside) {
  Check(vkResetCommandPool(gpu_.device, pool_, 0));
  counts = {};
  counts[kCommandBuffers] = primary_;
  const VkCommandBufferInheritanceInfo inheritance = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO,
      .renderPass = inside != nullptr ? inside->pass : nullptr};
  if (inside != nullptr) usage |= VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT;
  const VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                         .flags = usage,
                                         .pInheritanceInfo = primary_ ? nullptr : &inheritance};
  Check(vkBeginCommandBuffer(handle, &info));
  if (inside != nullptr) SetViewport(*inside);
}

void Commands::End() { Check(vkEndCommandBuffer(handle)); }

void Commands::Execute(const std::vector<const Commands*>& secondaries) {
  std::vector<VkCommandBuffer> handles;
  for (const Commands* secondary : secondaries) {
    handles.push_back(secondary->handle);
    for (int i = 0; i < kCounterCount; ++i) counts[i] += secondary->counts[i];
  }
  vkCmdExecuteCommands(handle, handles.size(), handles.data());
}

void Commands::Barrier() {
  const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                   VK_ACCESS_MEMORY_WRITE_BIT, kAnyAccess};
  vkCmdPipelineBarrier(handle, kAnyStage, kAnyStage | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0,
                       nullptr, 0, nullptr);
}

void Commands::BeginLabel(const char* name) {
  const VkDebugUtilsLabelEXT label = LabelInfo(name);
  gpu_.begin_label(handle, &label);
  ++counts[kLabels];
}

void Commands::EndLabel() { gpu_.end_label(handle); }

void Commands::InsertLabel(const char* name) {
  const VkDebugUtilsLabelEXT label = LabelInfo(name);
  gpu_.insert_label(handle, &label);
  ++counts[kLabels];
}

void Commands::SetViewport(const Target& target) {
  const VkViewport viewport = {
      0, 0, static_cast<float>(target.size.width), static_cast<float>(target.size.height), 0, 1};
  const VkRect2D scissor = {.extent = target.size};
  vkCmdSetViewport(handle, 0, 1, &viewport);
  vkCmdSetScissor(handle, 0, 1, &scissor);
}

void Commands::BeginPass(const Target& target, VkSubpassContents contents) {
  const VkClearValue clear[] = {{.color = {}}, {.depthStencil = {.depth = 1}}};
  const VkRenderPassBeginInfo info = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                      .renderPass = target.pass,
                                      .framebuffer = target.framebuffer,
                                      .renderArea = {.extent = target.size},
                                      .clearValueCount = 2,
                                      .pClearValues = clear};
  SetViewport(target);
  vkCmdBeginRenderPass(handle, &info, contents);
  ++counts[kPasses];
}

void Commands::EndPass() { vkCmdEndRenderPass(handle); }

void Commands::ChangeLayout(const Target& target, VkImageLayout from, VkImageLayout to) {
  const VkImageMemoryBarrier barrier = {
      .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
      .dstAccessMask = kAnyAccess,
      .oldLayout = from,
      .newLayout = to,
      .image = target.image,
      .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, target.views}};
  vkCmdPipelineBarrier(handle, kAnyStage, kAnyStage, 0, 0, nullptr, 0, nullptr, 1, &barrier);
}

void Commands::BeginRendering(const Target& target, VkRenderingFlags flags) {
  const VkRenderingAttachmentInfo color = {.sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
                                           .imageView = target.color,
                                           .imageLayout = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL,
                                           .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR};
  if ((flags & VK_RENDERING_RESUMING_BIT) == 0) {
    ChangeLayout(target, VK_IMAGE_LAYOUT_UNDEFINED, color.imageLayout);
    ++counts[kPasses];
  }
  const VkRenderingInfo info = {.sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
                                .flags = flags,
                                .renderArea = {.extent = target.size},
                                .layerCount = 1,
                                .colorAttachmentCount = 1,
                                .pColorAttachments = &color};
  vkCmdBeginRendering(handle, &info);
  SetViewport(target);
}

void Commands::EndRendering() { vkCmdEndRendering(handle); }

void Commands::Draw(const Pipeline& pipeline, uint32_t count, Constants constants) {
  vkCmdBindPipeline(handle, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline.handle);
  constants.area[2] /= static_cast<float>(count);
  for (uint32_t i = 0; i < count; ++i, ++constants.seed, constants.area[0] += constants.area[2]) {
    vkCmdPushConstants(handle, pipeline.layout, VK_SHADER_STAGE_ALL, 0, sizeof(constants),
                       &constants);
    vkCmdDraw(handle, pipeline.size, 1, 0, 0);
  }
  counts[kDraws] += count;
  counts[kVertices] += uint64_t{count} * pipeline.size;
}

void Commands::Dispatch(const Pipeline& pipeline, const Data& data, const Constants& constants,
                        const Buffer* arguments) {
  vkCmdBindPipeline(handle, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle);
  vkCmdBindDescriptorSets(handle, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.layout, 0, 1, &data.set,
                          0, nullptr);
  vkCmdPushConstants(handle, pipeline.layout, VK_SHADER_STAGE_ALL, 0, sizeof(constants),
                     &constants);
  const uint64_t groups =
      arguments != nullptr ? arguments->words[0] : data.bytes / sizeof(uint32_t) / pipeline.size;
  if (arguments != nullptr) {
    vkCmdDispatchIndirect(handle, arguments->handle, 0);
  } else {
    vkCmdDispatch(handle, groups, 1, 1);
  }
  ++counts[kDispatches];
  counts[kInvocations] += groups * pipeline.size;
  Barrier();
}

void Commands::Copy(const Buffer& from, const Buffer& to) {
  const VkBufferCopy region = {.size = from.bytes};
  vkCmdCopyBuffer(handle, from.handle, to.handle, 1, &region);
  ++counts[kCopies];
  Barrier();
}

void Commands::Fill(const Buffer& buffer, uint32_t word) {
  vkCmdFillBuffer(handle, buffer.handle, 0, buffer.bytes, word);
  ++counts[kFills];
  Barrier();
}

void Commands::Read(const Target& target) {
  if (target.pass == nullptr) {
    ChangeLayout(target, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL,
                 VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL);
  }
  const VkBufferImageCopy region = {
      .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, target.views},
      .imageExtent = {target.size.width, target.size.height, 1}};
  vkCmdCopyImageToBuffer(handle, target.image, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
                         target.pixels.handle, 1, &region);
  ++counts[kCopies];
  Barrier();
}

void Submit(Queue& queue, const Submission& submission) {
  Tally(kSubmits);
  std::vector<VkCommandBuffer> buffers;
  for (const Commands* commands : submission.commands) {
    buffers.push_back(commands->handle);
    Tally(commands->counts);
  }
  const std::lock_guard lock(queue.mutex);
  if (submission.value != 0) return SubmitWithTimelines(queue.handle, submission);
  const std::vector<VkPipelineStageFlags> stages(submission.waits.size(), kAnyStage);
  const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                             .waitSemaphoreCount = static_cast<uint32_t>(stages.size()),
                             .pWaitSemaphores = submission.waits.data(),
                             .pWaitDstStageMask = stages.data(),
                             .commandBufferCount = static_cast<uint32_t>(buffers.size()),
                             .pCommandBuffers = buffers.data(),
                             .signalSemaphoreCount = submission.signal != nullptr,
                             .pSignalSemaphores = &submission.signal};
  Check(vkQueueSubmit(queue.handle, 1, &info, submission.fence));
}

}  // namespace vulkan_cases
