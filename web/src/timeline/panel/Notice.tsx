import { Button, Loader, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";

/** What the panel shows when it has nothing else. The page's own states are too tall for it. */
export function Notice({ text, children }: { text?: string; children?: ReactNode }) {
  return (
    <Stack h="100%" align="center" justify="center" gap="xs" p="xs">
      {text && (
        <Text size="sm" c="dimmed" ta="center">
          {text}
        </Text>
      )}
      {children}
    </Stack>
  );
}

/** For a query that has no data: it is either loading or has failed. */
export function Pending({ query }: { query: { error: Error | null; refetch: () => unknown } }) {
  if (!query.error) {
    return (
      <Notice>
        <Loader size="sm" aria-label="Loading" />
      </Notice>
    );
  }
  return (
    <Notice>
      <Text size="sm" role="alert">
        This did not load: {query.error.message}
      </Text>
      <Button size="xs" variant="default" onClick={() => query.refetch()}>
        Try again
      </Button>
    </Notice>
  );
}
