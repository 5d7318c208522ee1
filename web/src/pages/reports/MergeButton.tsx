import { Button, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { Combine } from "lucide-react";
import { useLocation } from "wouter";
import { reportsChanged } from "../../api/catalog";
import { call } from "../../api/client";
import { Warpline, type Report } from "../../gen/warpline/v1/api_pb";

/** Makes one report of several and opens it. They stay as they are. */
export function MergeButton({ reports, label }: { reports: Report[]; label: string }) {
  const [, navigate] = useLocation();
  const merge = useMutation({
    mutationFn: (ids: string[]) => call(Warpline.method.mergeReports, { reports: ids }),
    onSuccess: () => void reportsChanged(),
  });
  const ids = reports.map(({ id }) => id);
  if (ids.length < 2) return null;
  return (
    <>
      <Button
        variant="default"
        size="xs"
        title="Put the ranks of one job on one timeline"
        leftSection={<Combine size={14} />}
        loading={merge.isPending}
        onClick={() => merge.mutate(ids, { onSuccess: ({ id }) => navigate(`/reports/${id}`) })}
      >
        {label}
      </Button>
      {merge.error && merge.variables.join() === ids.join() && (
        <Text size="xs" c="var(--mantine-color-error)" role="alert" maw={420}>
          Not merged: {merge.error.message}
        </Text>
      )}
    </>
  );
}
