import { Button, Stack } from "@mantine/core";
import { MemoryStick, RotateCw } from "lucide-react";
import { Link } from "wouter";
import { Copyable } from "../../components/Copyable";
import { EmptyState } from "../../components/EmptyState";
import { ForOperators } from "../../components/ForOperators";
import { Prose } from "../../components/Prose";
import { formatCommand } from "../../format/command";
import { asSentence } from "../../format/sentence";
import type { Report } from "../../gen/warpline/v1/api_pb";
import { traceMemoryHref } from "../../model/links";
import { hasGraphics } from "../../model/report";

const PROFILE = ["warpline", "profile", "--trace", "memory", "--backtrace", "--"];

/** `notes` say why there is nothing. */
export function NoMemory({ report, notes }: { report: Report; notes: string[] }) {
  const { command = [], tracedMemory } = report.origin ?? {};
  const program = command.length > 0 ? command : ["./app"];
  const isGraphics = hasGraphics(report);
  const mayHelp = !tracedMemory && !isGraphics;
  const reasons = isGraphics ? ["The allocations of graphics APIs are not traced."] : notes;
  return (
    <EmptyState
      icon={MemoryStick}
      color="gray"
      title="This report has no allocations"
      detail={<Prose text={reasons.map(asSentence).join(" ")} />}
    >
      {mayHelp && (
        <Stack gap="xs" w="min(640px, 100%)" style={{ "--copyable-height": "120px" }}>
          <Copyable text={formatCommand([...PROFILE, ...program])} what="command" />
        </Stack>
      )}
      {mayHelp && <TraceMemoryButton report={report} />}
    </EmptyState>
  );
}

export function TraceMemoryButton({ report }: { report: Report }) {
  if (!report.origin?.command.length) return null;
  return (
    <ForOperators>
      <Button
        component={Link}
        href={traceMemoryHref(report.id)}
        size="xs"
        variant="default"
        leftSection={<RotateCw size={14} />}
      >
        Run with memory tracing
      </Button>
    </ForOperators>
  );
}
