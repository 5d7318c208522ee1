import { useState, type ComponentProps } from "react";
import { useNames } from "../api/analysis";
import { FilterInput } from "./FilterInput";

/** Suggests a report's NVTX ranges, which are not fetched until somebody wants them. */
export function RangeInput({
  reportId,
  ...props
}: { reportId?: string } & ComponentProps<typeof FilterInput>) {
  const [wanted, setWanted] = useState(false);
  const names = useNames(wanted ? reportId : undefined, "nvtx_sum");
  return <FilterInput data={names} onFocus={() => setWanted(true)} {...props} />;
}
