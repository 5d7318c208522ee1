import { Button, Divider, Group, Text } from "@mantine/core";
import type { UseInfiniteQueryResult } from "@tanstack/react-query";

/** The foot of a paged table. `shown` says how much of it is on the page. */
export function LoadMore({ query, shown }: { query: UseInfiniteQueryResult; shown: string }) {
  return (
    <>
      <Divider />
      <Group px="md" mih={46}>
        <Text size="xs" c="dimmed" role="status">
          {shown}
        </Text>
        {query.hasNextPage && (
          <Button
            variant="default"
            size="xs"
            loading={query.isFetchingNextPage}
            onClick={() => void query.fetchNextPage()}
          >
            Load more
          </Button>
        )}
        {query.error && (
          <Text size="xs" c="var(--mantine-color-error)" role="alert">
            {query.error.message}
          </Text>
        )}
      </Group>
    </>
  );
}
