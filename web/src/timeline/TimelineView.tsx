import { Center, List, Loader } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { call } from "../api/client";
import { ErrorState } from "../components/ErrorState";
import { countOf } from "../format/units";
import { Warpline, type Report } from "../gen/warpline/v1/api_pb";

/** Fills its parent, which must have a definite height. */
export function TimelineView({ report }: { report: Report }) {
  const { data, error, refetch } = useQuery({
    queryKey: ["timeline", report.id],
    queryFn: ({ signal }) => call(Warpline.method.getTimeline, { report: report.id }, signal),
    refetchInterval: ({ state }) => (state.data && state.data.progress < 1 ? 200 : false),
  });
  if (error) return <ErrorState title="The timeline did not load" error={error} retry={refetch} />;
  if (!data || data.progress < 1) {
    return (
      <Center h="100%">
        <Loader aria-label="Loading" />
      </Center>
    );
  }
  return (
    <List p="md" size="sm">
      {data.rows.map((row) => (
        <List.Item key={row.id}>
          {row.title}: {countOf(row.eventCount, "event")}
        </List.Item>
      ))}
    </List>
  );
}
