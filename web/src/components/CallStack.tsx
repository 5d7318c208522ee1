import { Anchor } from "@mantine/core";
import { useState } from "react";
import { countOf } from "../format/units";
import type { NamedFrame } from "../gen/warpline/v1/cpu_pb";
import { classOf, describeFrame, frameName, shortPlace } from "../model/frames";
import classes from "./CallStack.module.css";

interface Props {
  stack: readonly NamedFrame[];
  most: number;
  /** The place of the program's own frame. It stands out, and counts as the first. */
  own?: number;
}

/**
 * Innermost first. Until it is unfolded it shows `most` frames: the first, and then Python's if it
 * has any, since a framework may put dozens of native frames before the line that matters.
 */
export function CallStack({ stack, most, own }: Props) {
  const [isUnfolded, setUnfolded] = useState(false);
  const isPython = (frame: NamedFrame) => classOf(frame) === "python";
  const hasPython = stack.some(isPython);
  const chief = stack
    .slice(own)
    .filter((frame, place) => place === 0 || !hasPython || isPython(frame));
  const folded = stack.length <= most ? stack : chief.slice(0, most);
  return (
    <div className={classes.stack}>
      <ol aria-label="Call stack">
        {(isUnfolded ? stack : folded).map((frame, place) => (
          <li
            key={place}
            title={describeFrame(frame)}
            data-class={classOf(frame)}
            data-own={frame === stack[own ?? -1] || undefined}
          >
            <span>{frameName(frame)}</span> <span>{shortPlace(frame)}</span>
          </li>
        ))}
      </ol>
      {folded.length < stack.length && (
        <Anchor component="button" size="xs" onClick={() => setUnfolded(!isUnfolded)}>
          {isUnfolded ? "Show fewer frames" : `Show all ${countOf(stack.length, "frame")}`}
        </Anchor>
      )}
    </div>
  );
}
