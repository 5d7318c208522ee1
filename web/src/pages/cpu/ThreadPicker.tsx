import { Button, Checkbox, Loader, Popover, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { ChevronDown } from "lucide-react";
import { useViewParams } from "../../components/useViewParams";
import { asSentence } from "../../format/sentence";
import { countOf } from "../../format/units";
import { GroupKind } from "../../gen/warpline/v1/timeline_pb";
import { timelineQuery } from "../../timeline/data/queries";
import { listOf } from "./view";

export function ThreadPicker({ reportId }: { reportId: string }) {
  const [params] = useViewParams();
  const threads = listOf(params, "threads").length;
  const processes = listOf(params, "pids").length;
  const chosen = threads
    ? countOf(threads, "thread")
    : processes && countOf(processes, "process", "processes");
  return (
    <Popover shadow="md" position="bottom-end" trapFocus returnFocus>
      <Popover.Target>
        <Button
          size="xs"
          fw={400}
          variant={chosen ? "light" : "default"}
          rightSection={<ChevronDown size={14} />}
        >
          {chosen || "All threads"}
        </Button>
      </Popover.Target>
      <Popover.Dropdown mah="60vh" maw={420} style={{ overflow: "auto" }}>
        <Choices reportId={reportId} />
      </Popover.Dropdown>
    </Popover>
  );
}

/** The timeline knows the processes and threads, and is not asked until they are wanted. */
function Choices({ reportId }: { reportId: string }) {
  const [params, change] = useViewParams();
  const { data: timeline, error } = useQuery(timelineQuery(reportId));
  if (error)
    return (
      <Text role="alert" size="xs">
        {asSentence(error.message)}
      </Text>
    );
  if (!timeline || timeline.progress < 1)
    return <Loader size="xs" aria-label="Loading the threads" />;

  const pids = listOf(params, "pids");
  const threads = listOf(params, "threads");
  const toggled = (ids: string[], id: string) =>
    (ids.includes(id) ? ids.filter((other) => other !== id) : [...ids, id]).join(",");
  const groups = timeline.groups.filter(
    ({ kind }) => kind === GroupKind.PROCESS || kind === GroupKind.THREAD,
  );
  // Either whole processes are chosen or single threads, since a request keeps what passes both.
  const choose = (isThread: boolean, id: string) =>
    isThread
      ? change({ pids: "", threads: toggled(threads, id) })
      : change({ pids: toggled(threads.length > 0 ? [] : pids, id), threads: "" });
  return (
    <Stack gap={8} role="group" aria-label="Processes and threads">
      {groups.map(({ id, kind, title, subtitle, pid, thread }) => {
        const isThread = kind === GroupKind.THREAD;
        const own = String(isThread ? thread : pid);
        return (
          <Checkbox
            key={id}
            size="xs"
            radius="sm"
            ml={isThread ? 20 : 0}
            label={
              <>
                {title}{" "}
                <Text span inherit c="dimmed">
                  {subtitle}
                </Text>
              </>
            }
            checked={isThread ? threads.includes(own) : threads.length === 0 && pids.includes(own)}
            onChange={() => choose(isThread, own)}
          />
        );
      })}
    </Stack>
  );
}
