import { Box, Stack } from "@mantine/core";
import { useDiagnosis } from "../../api/analysis";
import { Copyable } from "../../components/Copyable";
import { Notes } from "../../components/Notes";
import { ReportFacts } from "../../components/ReportFacts";
import { useViewParams } from "../../components/useViewParams";
import { formatCommand } from "../../format/command";
import type { Report } from "../../gen/warpline/v1/api_pb";
import { summaryOf } from "../../model/report";
import { Caveats } from "./Caveats";
import { Findings } from "./Findings";
import { Statistics } from "./Statistics";
import { Verdict } from "./Verdict";

export function Overview({ report }: { report: Report }) {
  const [params] = useViewParams();
  const hasGpuWork = summaryOf(report).headline !== undefined;
  const diagnosis = useDiagnosis(
    hasGpuWork ? report.id : undefined,
    params.get("range") ?? "",
    params.get("gpu") ?? "",
  );
  const command = formatCommand(report.origin?.command ?? []);
  return (
    <Stack>
      <Stack gap="xs">
        <ReportFacts report={report} />
        {command && (
          <Box style={{ "--copyable-height": "68px" }}>
            <Copyable text={command} what="command" />
          </Box>
        )}
      </Stack>
      <Caveats report={report} />
      <Verdict report={report} query={diagnosis} />
      {diagnosis.data && (
        <>
          <Notes notes={diagnosis.data.notes} />
          <Findings reportId={report.id} diagnosis={diagnosis.data} />
        </>
      )}
      <Statistics report={report} />
    </Stack>
  );
}
