import { Button } from "@mantine/core";
import { Film } from "lucide-react";
import { Link } from "wouter";
import { useFramesOfProcess } from "../../api/frames";
import type { TimeRange } from "../../gen/warpline/v1/diagnosis_pb";
import { framesHref } from "../../model/links";
import { queryOf } from "./view";

/** Leads to the frames of process `pid`, with the hitch at `time` chosen once that is known. */
export function HitchButton(props: { reportId: string; pid: number; time: TimeRange }) {
  const { reportId, pid, time } = props;
  const { data } = useFramesOfProcess(reportId, pid);
  const hitch = data?.frames.hitches.find(
    ({ startNs, durationNs }) => startNs < time.endNs && startNs + durationNs > time.startNs,
  );
  const choice = { series: data?.series ?? 0, frame: hitch && Number(hitch.frame) };
  return (
    <Button
      component={Link}
      href={framesHref(reportId) + queryOf(choice)}
      size="xs"
      variant="light"
      leftSection={<Film size={14} />}
    >
      Show among the frames
    </Button>
  );
}
