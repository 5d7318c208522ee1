import { Button, Checkbox, Loader, Popover, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { ChevronDown } from "lucide-react";
import { useViewParams } from "../../components/useViewParams";
import { asSentence } from "../../format/sentence";
import { countOf } from "../../format/units";
import { GroupKind, type TimelineGroup } from "../../gen/warpline/v1/timeline_pb";
import { timelineQuery } from "../../timeline/data/queries";
import { placeOf } from "../../timeline/layout";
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
  const places = listOf(params, "gpus");
  const groups = timeline.groups.filter(
    ({ kind }) => kind === GroupKind.PROCESS || kind === GroupKind.THREAD,
  );
  const isThread = ({ kind }: TimelineGroup) => kind === GroupKind.THREAD;
  const isChosen = (group: TimelineGroup) => {
    const place = placeOf(timeline, group)?.filter;
    if (place && places.length > 0 && !places.includes(place)) return false;
    return isThread(group)
      ? threads.includes(String(group.thread))
      : threads.length === 0 && pids.includes(String(group.pid));
  };
  // Either whole processes are chosen or single threads, since a request keeps what passes both.
  const toggle = (group: TimelineGroup) => {
    const chosen = groups.filter(
      (one) => isThread(one) === isThread(group) && isChosen(one) !== (one === group),
    );
    const listed = (id: (one: TimelineGroup) => number | string | undefined) =>
      [...new Set(chosen.flatMap((one) => id(one) ?? []))].join(",");
    change({
      pids: isThread(group) ? "" : listed(({ pid }) => pid),
      threads: isThread(group) ? listed(({ thread }) => thread) : "",
      ...(placeOf(timeline, group) && { gpus: listed((one) => placeOf(timeline, one)?.filter) }),
    });
  };
  return (
    <Stack gap={8} role="group" aria-label="Processes and threads">
      {groups.map((group) => {
        const { id, title, subtitle } = group;
        return (
          <Checkbox
            key={id}
            size="xs"
            radius="sm"
            ml={isThread(group) ? 20 : 0}
            label={
              <>
                {title}{" "}
                <Text span inherit c="dimmed">
                  {subtitle}
                </Text>
              </>
            }
            checked={isChosen(group)}
            onChange={() => toggle(group)}
          />
        );
      })}
    </Stack>
  );
}
