import { Alert, Button, VisuallyHidden } from "@mantine/core";
import { useEffect, useRef } from "react";
import { formatDuration } from "../format/units";
import { HoverCard } from "./HoverCard";
import { attachKeys } from "./input/keys";
import { attachPointer } from "./input/pointer";
import { entriesBetween, MAX_PINNED_SHARE, type Entry } from "./layout";
import type { TimelineModel } from "./model";
import { kindName, rowName, shortName } from "./names";
import { RowHeader } from "./RowHeader";
import { Stage } from "./stage";
import { useStore } from "./store";
import { formatInstant } from "./ticks";
import classes from "./Tracks.module.css";

/** Headers are rendered again each time the rows have scrolled this far. */
const SCROLL_STEP_PX = 400;
const MAX_PINNED_HEIGHT = `round(down, var(--canvas-height) * ${MAX_PINNED_SHARE}, 1px)`;

/** The canvas, beside the rows' headers, which are elements so that a keyboard can reach them. */
export function Tracks({ model }: { model: TimelineModel }) {
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const origin = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const stage = new Stage(model, {
      scroller: scroller.current!,
      canvas: canvas.current!,
      origin: origin.current!,
    });
    const listening = new AbortController();
    attachPointer(stage, listening.signal);
    attachKeys(stage, listening.signal);
    return () => {
      listening.abort();
      stage.dispose();
    };
  }, [model]);

  const layout = useStore(model.state, () => model.layout);
  const stepPx = useStore(model.state, ({ scrollPx }) => scrollPx - (scrollPx % SCROLL_STEP_PX));
  const near = entriesBetween(
    layout.tree,
    Math.round(stepPx) - SCROLL_STEP_PX,
    Math.round(stepPx) + screen.height + 2 * SCROLL_STEP_PX,
  );
  const header = (entry: Entry, isPinnedCopy: boolean) => (
    <RowHeader
      key={entry.group ? `group ${entry.group.id}` : entry.row?.id}
      {...{ model, entry, isPinnedCopy }}
    />
  );

  return (
    <div className={classes.tracks}>
      <div ref={scroller} className={classes.scroller}>
        <div className={classes.top}>
          <canvas
            ref={canvas}
            className={classes.canvas}
            tabIndex={0}
            role="application"
            aria-label="Timeline. Arrow keys step between events; a question mark lists all keys."
            aria-busy
          />
          <div ref={origin} className={classes.origin} title="The ruler counts from this time" />
          {layout.pinned.length > 0 && (
            <ul
              aria-label="Pinned rows"
              className={classes.pinned}
              style={{ height: layout.pinnedHeightPx, maxHeight: MAX_PINNED_HEIGHT }}
            >
              {layout.pinned.map((entry) => header(entry, true))}
            </ul>
          )}
        </div>
        <ul aria-label="Rows" className={classes.tree} style={{ height: layout.treeHeightPx }}>
          {near.map((entry) => header(entry, false))}
        </ul>
      </div>
      <HoverCard model={model} />
      <Failure model={model} />
      <Announcement model={model} />
    </div>
  );
}

function Failure({ model }: { model: TimelineModel }) {
  const error = useStore(model.transient, (transient) => transient.error);
  if (!error) return null;
  return (
    <div className={classes.failure}>
      <Alert color="red" title="Part of the timeline did not load">
        {error.message}
        <Button
          display="block"
          mt="xs"
          size="xs"
          variant="default"
          onClick={() => model.transient.set({ error: undefined })}
        >
          Try again
        </Button>
      </Alert>
    </div>
  );
}

/** Says to a screen reader what the outline on the canvas shows. */
function Announcement({ model }: { model: TimelineModel }) {
  const event = useStore(model.transient, ({ details }) => details?.event);
  return (
    <VisuallyHidden role="status" aria-label="Selected event">
      {event &&
        `${kindName(event.label)} ${shortName(event.label)}, ${formatDuration(event.durationNs)}, ` +
          `at ${formatInstant(Number(event.startNs))}, in ${rowName(model.timeline, event.id?.row ?? 0)}`}
    </VisuallyHidden>
  );
}
