// Which pod, container or Slurm job a process is in.
#pragma once

#include <sys/types.h>

#include <string>

#include "common/status.h"
#include "warpline/v1/report.pb.h"

namespace warpline::agent {

struct PlacementSources {
  std::string proc = "/proc";
  // The kubelet's. Containers' names come from `containers` beside it.
  std::string pod_logs = "/var/log/pods";
};

// A process can make cgroups below its own and name them as it likes. So a pod or a job is read
// only from the top of its cgroup's path, which the node's own software made.
v1::Placement PlacementOf(pid_t pid, const PlacementSources& sources);

// This process's. In a cgroup namespace, which hides the path, its mounts tell instead.
v1::Placement OwnPlacement(const PlacementSources& sources);

// Fails, with the fix, if the folder is there but closed to the agent.
Status CheckPodLogs(const std::string& pod_logs);

}  // namespace warpline::agent
