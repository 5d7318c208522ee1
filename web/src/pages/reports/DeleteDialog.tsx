import { Alert, Button, Group, Modal, ScrollArea, Stack, Text } from "@mantine/core";
import { useEffect, useState } from "react";
import { useDeleteReports } from "../../api/catalog";
import { dateOf, formatDate } from "../../format/dates";
import { countOf } from "../../format/units";
import type { Report } from "../../gen/warpline/v1/api_pb";
import { nameOf } from "../../model/report";

interface Props {
  reports: Report[];
  onDeleted: () => void;
  onClose: () => void;
}

export function DeleteDialog({ reports, onDeleted, onClose }: Props) {
  const deletion = useDeleteReports();
  // A modal returns the focus when it closes, but not when it is unmounted.
  const [opener] = useState(document.activeElement as HTMLElement | null);
  useEffect(() => () => opener?.focus({ preventScroll: true }), [opener]);

  function onSuccess() {
    onDeleted();
    onClose();
  }
  return (
    <Modal
      opened
      onClose={() => deletion.isPending || onClose()}
      title={`Delete ${countOf(reports.length, "report")}?`}
      styles={{ title: { fontWeight: 600 } }}
      withCloseButton={false}
    >
      <Stack gap="sm">
        <ScrollArea.Autosize mah={240} type="auto" offsetScrollbars="present">
          {reports.map((report) => (
            <Group key={report.id} wrap="nowrap" py={2}>
              <Text size="sm" flex={1} w={0} truncate>
                {nameOf(report)}
              </Text>
              <Text size="xs" c="dimmed">
                {formatDate(dateOf(report.createdUnixNs))}
              </Text>
            </Group>
          ))}
        </ScrollArea.Autosize>
        <Text size="sm" c="dimmed">
          This removes each recording, and the output of its run, for everyone, and cannot be
          undone.
        </Text>
        {deletion.error && <Alert color="red">{deletion.error.message}</Alert>}
        <Group justify="flex-end" gap="xs">
          <Button variant="default" data-autofocus disabled={deletion.isPending} onClick={onClose}>
            Keep
          </Button>
          <Button
            color="red"
            loading={deletion.isPending}
            onClick={() => deletion.mutate(reports, { onSuccess })}
          >
            Delete
          </Button>
        </Group>
      </Stack>
    </Modal>
  );
}
