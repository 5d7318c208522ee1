// Ways from a report to the run form. They are absent for a viewer, without a command, for a job that
// was attached to, of which they would start a second copy, and for Vulkan, which has no counters.

import { Button } from "@mantine/core";
import { Microscope, ScanSearch } from "lucide-react";
import { Link } from "wouter";
import { useMayOperate } from "../../api/session";
import { IconLink } from "../../components/IconLink";
import type { Report } from "../../gen/warpline/v1/api_pb";
import { deepProfileHref, measureHref } from "../../model/links";
import { hasPasses, summaryOf } from "../../model/report";

function useMayRun(report: Report): boolean {
  const isRunnable = Boolean(report.origin?.command.length) && !report.origin?.attached;
  return useMayOperate() && isRunnable && !hasPasses(summaryOf(report));
}

export function DeepProfileButton({ report }: { report: Report }) {
  if (!useMayRun(report)) return null;
  return (
    <Button
      component={Link}
      href={deepProfileHref(report.id)}
      size="xs"
      variant="light"
      title="Trace the program again, then measure the kernels that hold most of its time"
      leftSection={<ScanSearch size={14} />}
    >
      Deep profile
    </Button>
  );
}

interface Props {
  report: Report;
  name: string;
}

export function MeasureButton({ report, name, again }: Props & { again: boolean }) {
  if (!useMayRun(report)) return null;
  return (
    <Button
      component={Link}
      href={measureHref(report.id, name)}
      size="xs"
      variant={again ? "default" : "filled"}
      leftSection={<Microscope size={14} />}
    >
      {again ? "Measure it again" : "Measure this kernel"}
    </Button>
  );
}

export function MeasureIcon({ report, name }: Props) {
  if (!useMayRun(report)) return null;
  const href = measureHref(report.id, name);
  return <IconLink href={href} label="Measure this kernel" icon={Microscope} />;
}
