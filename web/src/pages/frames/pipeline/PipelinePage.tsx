import { Anchor, Box, Button, Group, Paper, Stack, Text } from "@mantine/core";
import { ChartGantt, ChevronLeft, Workflow } from "lucide-react";
import { Link } from "wouter";
import { hasStatus } from "../../../api/client";
import { useFrames, usePipeline } from "../../../api/frames";
import { EmptyState } from "../../../components/EmptyState";
import { ErrorState } from "../../../components/ErrorState";
import { FigureRow, type Figure } from "../../../components/FigureRow";
import { LoadingRows } from "../../../components/LoadingRows";
import { LongName } from "../../../components/LongName";
import { useViewParams } from "../../../components/useViewParams";
import { asSentence } from "../../../format/sentence";
import { countOf, formatDuration } from "../../../format/units";
import type { PipelineDetails } from "../../../gen/warpline/v1/frames_pb";
import type { Executable, Pipeline } from "../../../gen/warpline/v1/graphics_pb";
import { framesHref, searchHref, spanHref } from "../../../model/links";
import kernelPage from "../../kernels/KernelPage.module.css";
import { costFigures } from "../describe";
import { chosenFrames, describeScope, queryOf, readChoice } from "../view";
import { formatStatistic, groupsOf, KIND_NAMES } from "./describe";
import { Card, Facts } from "./Facts";
import classes from "./pipeline.module.css";
import { Shaders } from "./Shaders";

export function PipelinePage({ reportId, pipelineKey }: { reportId: string; pipelineKey: bigint }) {
  const [params] = useViewParams();
  const { data, error, refetch } = usePipeline(reportId, pipelineKey);
  const pipeline = data?.pipeline;
  return (
    <Stack>
      <Anchor
        component={Link}
        href={framesHref(reportId) + queryOf(readChoice(params))}
        size="sm"
        mr="auto"
      >
        <Group component="span" gap={2}>
          <ChevronLeft size={15} />
          All passes and pipelines
        </Group>
      </Anchor>
      {pipeline ? (
        <>
          <Heading reportId={reportId} pipeline={pipeline} details={data} />
          <Figures reportId={reportId} pipeline={pipeline} details={data} />
          <Executables executables={pipeline.executables} />
          {pipeline.state.length > 0 && (
            <Card title="State">
              <div className={classes.groups}>
                {groupsOf(pipeline.state).map(([group, settings]) => (
                  <Facts key={group} title={group} facts={settings} />
                ))}
              </div>
            </Card>
          )}
          <Shaders
            reportId={reportId}
            shaders={pipeline.shaders}
            hashesWithCode={data.hashesWithCode}
          />
        </>
      ) : hasStatus(error, 404) ? (
        <EmptyState
          icon={Workflow}
          color="gray"
          title="Pipeline not found"
          detail={asSentence(error!.message)}
        />
      ) : error ? (
        <ErrorState title="The pipeline did not load" error={error} retry={refetch} />
      ) : (
        <LoadingRows height={96} />
      )}
    </Stack>
  );
}

interface PartProps {
  reportId: string;
  pipeline: Pipeline;
  details: PipelineDetails;
}

function Heading({ reportId, pipeline, details: { createdNs, creationNs = 0n } }: PartProps) {
  const action = { size: "xs", variant: "default", leftSection: <ChartGantt size={14} /> };
  return (
    <Group gap="xs" mt={-8}>
      <Box flex="1 1 360px" miw={0}>
        <h2 className={kernelPage.title}>
          <LongName name={pipeline.name} isSymbol={false} />
        </h2>
        <Text fz={13} c="dimmed">
          {KIND_NAMES[pipeline.kind] ?? "Pipeline"} · {countOf(pipeline.shaders.length, "shader")}
        </Text>
      </Box>
      {createdNs !== undefined && (
        <Button
          {...action}
          component={Link}
          href={spanHref(reportId, { startNs: createdNs, endNs: createdNs + creationNs })}
        >
          Show its creation
        </Button>
      )}
      <Button {...action} component={Link} href={searchHref(reportId, pipeline.name)}>
        Find on the timeline
      </Button>
    </Group>
  );
}

/** Its creation and, once that has come, its row in the table that led here. */
function Figures({ reportId, pipeline, details: { createdNs, creationNs } }: PartProps) {
  const [params] = useViewParams();
  const choice = readChoice(params);
  const range = chosenFrames(choice);
  const frames = useFrames(reportId, choice.series, range).data?.frames;
  const cost = frames?.pipelines.find(({ name }) => name === pipeline.name);
  const frameCount = Number(frames?.statistics?.count ?? 0);
  const creation: Figure =
    createdNs === undefined || creationNs === undefined
      ? ["Created in", "–", "outside the recording"]
      : ["Created in", formatDuration(creationNs), `${formatDuration(createdNs)} into the run`];
  return (
    <Paper component="section" aria-label="Figures" withBorder>
      <FigureRow figures={[creation, ...(cost ? costFigures(cost, frameCount) : [])]} px="lg" />
      {cost && (
        <Text size="xs" c="dimmed" px="lg" pb="sm" mt={-4}>
          The work of every pipeline with this name, in {describeScope(frameCount, range)}.
        </Text>
      )}
    </Paper>
  );
}

function Executables({ executables }: { executables: Executable[] }) {
  if (executables.length === 0) {
    return (
      <Card title="Driver statistics">
        <Text size="sm" c="dimmed" mt={4}>
          There are none. Register counts and the like come from the extension
          VK_KHR_pipeline_executable_properties, which some drivers lack, such as lavapipe. They are
          not asked for where that could make the pipeline's creation fail.
        </Text>
      </Card>
    );
  }
  return (
    <Card
      title="Driver statistics"
      remark="In the driver's own words. Point at one for its meaning."
    >
      <div className={classes.groups}>
        {executables.map(({ name, description, stages, subgroupSize, statistics }, index) => (
          <Facts
            key={index}
            title={name || stages.join(", ")}
            remark={[
              description === name ? "" : description,
              stages.join(", "),
              subgroupSize > 0 && `subgroups of ${subgroupSize}`,
            ]
              .filter(Boolean)
              .join(" · ")}
            facts={statistics.map((one) => ({ ...one, value: formatStatistic(one.value) }))}
          />
        ))}
      </div>
    </Card>
  );
}
