#pragma once

#include "agent/collector/vulkan/own_commands.h"
#include "agent/collector/vulkan/recording.h"
#include "agent/collector/vulkan/result_ring.h"
#include "agent/collector/vulkan/script_reader.h"

namespace warpline::collector::vulkan {

// One VkQueue's work, from its submission until its results have been read.
//
// One thread at a time submits, under `submit_mutex`, but any thread may read.
class Queue {
 public:
  // The first `count` command buffers of a batch, and the layer's own around them, if not null.
  struct Wrapping {
    size_t count = 0;
    VkCommandBuffer before = nullptr;
    VkCommandBuffer after = nullptr;
  };

  Queue(Device* device, uint32_t family, uint32_t index, VkDeviceQueueCreateFlags flags);
  Queue(const Queue&) = delete;
  ~Queue();

  // Never null for a queue that the program got from the device.
  static Queue* Of(VkQueue handle);
  // The program has got the device's queue with these numbers, which may be this one.
  void Offer(uint32_t family, uint32_t index, VkDeviceQueueCreateFlags flags, VkQueue handle);
  void SetName(const char* name);

  // The device's finished work must have been read, since its queries are about to be reset.
  // Takes as many of `buffers` as can run before any of their queries is used again.
  Wrapping Wrap(std::span<const Recording* const> buffers, const TracedCall& call);
  // After the call that was to submit all that Wrap has taken.
  void Commit(const TracedCall& call, int64_t end_ns, bool submitted);
  void Label(Step::Action action, const char* name);

  void ReadFinished();
  // Gives up if the queue is in use, as it is if a signal handler called exit.
  void ReadLast();

  // Held from Wrap to Commit. With VK_KHR_internally_synchronized_queues the program holds none.
  pthread_mutex_t* submit_mutex() { return &submit_mutex_; }
  VkQueue handle() const { return handle_; }
  const Device& device() const { return *device_; }
  const DeviceFunctions& next() const { return device_->next; }

 private:
  // What one Wrap took, or one of the queue's own labels.
  struct Group {
    Script script;
    ScriptReader::Source source;
    // Of the word in the ring that is nonzero once the results have followed it.
    std::optional<size_t> place;
    size_t ring_taken = 0;
    bool awaits_host = false;
    bool ends_submission = false;
    Group* next = nullptr;
  };

  // First in, first out.
  struct GroupList {
    void Push(Group* group);
    Group* Pop();

    Group* first = nullptr;
    Group* last = nullptr;
  };

  // Null if memory is short.
  Group* NewGroup(uint32_t correlation, int64_t time_ns);
  uint32_t Describe() const;
  void PrepareOnHost(Group* group);
  void PrepareOnQueue(Group* group, Wrapping* wrapping);
  // Whether the script ends a frame's label.
  bool FollowFrameLabels(const Script& script, int64_t begin_ns);
  // False while the GPU has yet to finish it.
  bool FetchResults(Group* group);
  VkResult FetchOnHost(const Script& script);
  void Calibrate(int64_t now_ns);
  void Read();

  Device* device_;
  uint32_t family_index_;
  uint32_t index_;
  VkDeviceQueueCreateFlags flags_;
  QueueFamily family_;
  std::atomic<VkQueue> handle_ = nullptr;

  // It guards these three.
  pthread_mutex_t submit_mutex_ = PTHREAD_MUTEX_INITIALIZER;
  OwnCommands commands_;
  GroupList wrapped_;
  bool ends_frame_ = false;

  // It guards the rest.
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  Name name_;
  // From DescribeQueue; 0 until the queue is used.
  uint32_t number_ = 0;
  // For command buffers' labels and the queue's: a bit for each that is open, set for a frame's.
  std::array<uint64_t, 2> open_labels_{};
  ResultRing ring_;
  Vector<uint64_t> host_results_;
  GroupList unread_;
  GroupList spare_;
  GpuClock clock_;
  int64_t calibrated_ns_ = 0;
  ScriptReader reader_;
};

}  // namespace warpline::collector::vulkan
