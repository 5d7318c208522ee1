import { Button, Stack, Tabs, Text } from "@mantine/core";
import { Download, FileQuestionMark } from "lucide-react";
import { memo } from "react";
import { saveFile } from "../../../api/download";
import { useShader } from "../../../api/frames";
import { EmptyState } from "../../../components/EmptyState";
import { ErrorState } from "../../../components/ErrorState";
import { LoadingRows } from "../../../components/LoadingRows";
import { Notes } from "../../../components/Notes";
import { useViewParams } from "../../../components/useViewParams";
import { capitalize } from "../../../format/sentence";
import { formatBytes } from "../../../format/units";
import type { Shader } from "../../../gen/warpline/v1/graphics_pb";
import { parseIndex } from "../../../model/kernels";
import { fileNameOf, tokensOf } from "./describe";
import { Card, Facts } from "./Facts";
import classes from "./pipeline.module.css";

/** A longer disassembly stays plain, since it would take too many elements. */
const MAX_COLOURED_LENGTH = 200_000;

interface Props {
  reportId: string;
  shaders: Shader[];
  hashesWithCode: string[];
}

export function Shaders({ reportId, shaders, hashesWithCode }: Props) {
  const [params, change] = useViewParams();
  const index = Math.min(parseIndex(params.get("shader")) ?? 0, shaders.length - 1);
  const shader = shaders[index];
  if (!shader) return <Card title="Shaders" remark="The report names none." />;
  return (
    <Card title="Shaders">
      <Tabs value={String(index)} onChange={(position) => change({ shader: position ?? "" })}>
        <Tabs.List>
          {shaders.map(({ stage }, position) => (
            <Tabs.Tab key={position} value={String(position)} fz={13} fw={500}>
              {capitalize(stage) || "Unknown stage"}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        <Tabs.Panel value={String(index)} className={classes.shader}>
          <Stack>
            <Facts title="Module" facts={factsOf(shader)} />
            <Facts title="Specialisation constants" facts={shader.constants} />
          </Stack>
          {hashesWithCode.includes(shader.hash) ? (
            <Code key={shader.hash} reportId={reportId} shader={shader} />
          ) : (
            <EmptyState
              icon={FileQuestionMark}
              color="gray"
              title="The report lacks this shader's code"
              detail="The module was too large to record, or there was no room for it. The notes on the overview count such shaders."
            />
          )}
        </Tabs.Panel>
      </Tabs>
    </Card>
  );
}

function factsOf({ name, entryPoint, workgroupSize, codeBytes, hash }: Shader) {
  return [
    { name: "Name", value: name },
    { name: "Entry point", value: entryPoint },
    { name: "Workgroup", value: workgroupSize.join(" × ") },
    { name: "SPIR-V", value: codeBytes > 0 ? formatBytes(codeBytes) : "" },
    { name: "Hash", value: hash },
  ].filter(({ value }) => value);
}

function Code({ reportId, shader }: { reportId: string; shader: Shader }) {
  const { data, error, refetch } = useShader(reportId, shader.hash);
  if (!data) {
    return error ? (
      <ErrorState title="The shader did not load" error={error} retry={refetch} />
    ) : (
      <LoadingRows height={40} />
    );
  }
  const fileName = fileNameOf(shader);
  return (
    <Stack gap="xs" miw={0}>
      <Notes notes={data.note ? [data.note] : []} />
      <div className={classes.code}>
        <header>
          <Text inherit ff="monospace" truncate>
            {fileName}
          </Text>
          <Button
            size="compact-xs"
            variant="default"
            flex="none"
            leftSection={<Download size={13} />}
            onClick={() => saveFile(fileName, [data.spirv.slice()])}
          >
            Download SPIR-V
          </Button>
        </header>
        {data.disassembly && <Disassembly text={data.disassembly} />}
      </div>
    </Stack>
  );
}

/** All of it is in the page, so that the browser can search and copy it. */
const Disassembly = memo(function Disassembly({ text }: { text: string }) {
  const tokens = text.length > MAX_COLOURED_LENGTH ? [] : tokensOf(text);
  return (
    <pre role="region" aria-label="Disassembly" tabIndex={0}>
      {tokens.length === 0 && text}
      {tokens.map((token, index) =>
        token.kind ? (
          <span key={index} className={classes[token.kind]}>
            {token.text}
          </span>
        ) : (
          token.text
        ),
      )}
    </pre>
  );
});
