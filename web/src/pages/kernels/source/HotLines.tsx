import { Button, UnstyledButton } from "@mantine/core";
import { useMemo, useState } from "react";
import type { KernelSource } from "../../../gen/warpline/v1/kernels_pb";
import { baseName, formatOffset, type Selection } from "./listing";
import classes from "./source.module.css";
import { shareOf, StallBar, type Sampled } from "./Stalls";

const FIRST_SHOWN = 5;
const MORE_SHOWN = 20;

interface Props {
  source: KernelSource;
  /** The lines of each file. */
  texts: (string[] | undefined)[];
  selection: Selection;
  onSelect: (selection: Selection) => void;
}

interface Spot {
  sampled: Sampled;
  at: Selection;
  place: string;
  code?: string;
}

/** Most samples first: lines, or instructions in a kernel without line information. */
function spotsOf({ lines, files, instructions }: KernelSource, texts: Props["texts"]): Spot[] {
  if (lines.length > 0) {
    return lines.map((sampled) => {
      const { file, line } = sampled;
      const place = `${baseName(files[file]?.path ?? "")}:${line}`;
      return { sampled, at: { file, line }, place, code: texts[file]?.[line - 1]?.trim() };
    });
  }
  return instructions
    .map((sampled, instruction) => ({
      sampled,
      at: { file: 0, line: 0, instruction },
      place: formatOffset(sampled.offset),
      code: sampled.sass,
    }))
    .filter(({ sampled }) => sampled.samples > 0n)
    .sort((a, b) => Number(b.sampled.samples - a.sampled.samples));
}

export function HotLines({ source, texts, selection, onSelect }: Props) {
  const [shown, setShown] = useState(FIRST_SHOWN);
  const spots = useMemo(() => spotsOf(source, texts), [source, texts]);
  const most = Number(spots[0]?.sampled.samples);
  const isSelected = ({ file, line, instruction }: Selection) =>
    line > 0
      ? file === selection.file && line === selection.line
      : instruction === selection.instruction;
  return (
    <div>
      <div role="group" aria-label="Most samples" className={classes.spots}>
        {spots.slice(0, shown).map(({ sampled, at, place, code }, index) => {
          const [main] = sampled.stalls;
          return (
            <UnstyledButton
              key={index}
              aria-current={isSelected(at) || undefined}
              onClick={() => onSelect(at)}
            >
              <StallBar source={source} of={sampled} most={most} />
              <span className={classes.place}>{place}</span>
              <code>{code}</code>
              <span className={classes.reason}>
                {main &&
                  `${source.reasons[main.reason]?.label} ${shareOf(main.samples, sampled.samples)}`}
              </span>
            </UnstyledButton>
          );
        })}
      </div>
      {spots.length > shown && (
        <Button size="compact-xs" variant="subtle" onClick={() => setShown(shown + MORE_SHOWN)}>
          Show {Math.min(MORE_SHOWN, spots.length - shown)} more
        </Button>
      )}
    </div>
  );
}
