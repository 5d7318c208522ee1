import { Anchor, Breadcrumbs, Stack, Title } from "@mantine/core";
import { Link } from "wouter";
import { useHosts } from "../../api/hosts";
import { ErrorState } from "../../components/ErrorState";
import { LoadingRows } from "../../components/LoadingRows";
import { usePageTitle } from "../../components/usePageTitle";
import { NotFoundPage } from "../NotFoundPage";
import { GpuHistory } from "./GpuHistory";
import { HostCard } from "./HostCard";
import { Processes } from "./Processes";

/** What one host is doing now. */
export function HostPage({ name }: { name: string }) {
  usePageTitle(name);
  const { data: hosts, error, refetch } = useHosts();
  const host = hosts?.find((one) => one.name === name);
  if (!host) {
    if (hosts) {
      return <NotFoundPage title="Host not found" detail={`This server has no host “${name}”.`} />;
    }
    if (error) return <ErrorState title="The hosts did not load" error={error} retry={refetch} />;
    return <LoadingRows height={64} />;
  }
  return (
    <Stack>
      <Breadcrumbs>
        <Anchor component={Link} href="/hosts" size="sm">
          Hosts
        </Anchor>
        <Title size="h3" style={{ overflowWrap: "anywhere", whiteSpace: "normal" }}>
          {name}
        </Title>
      </Breadcrumbs>
      <HostCard host={host} startsOpen={false} isOwnPage />
      <Processes host={host} />
      <GpuHistory host={host} />
    </Stack>
  );
}
