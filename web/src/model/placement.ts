import type { Placement } from "../gen/warpline/v1/report_pb";

const SHORT_ID = 12;

/** Like "pod ml/train-0, container main"; empty on a bare host. */
export function describePlacement(placement: Placement | undefined): string {
  if (!placement) return "";
  const { podNamespace, pod, podUid, container, containerId, slurmJob } = placement;
  const parts = {
    pod: pod ? `${podNamespace}/${pod}` : podUid,
    container: container || containerId.slice(0, SHORT_ID),
    "Slurm job": slurmJob,
  };
  return Object.entries(parts)
    .filter(([, name]) => name)
    .map(([kind, name]) => `${kind} ${name}`)
    .join(", ");
}
