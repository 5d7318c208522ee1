import { useVirtualizer } from "@tanstack/react-virtual";
import {
  useEffect,
  useId,
  useRef,
  type CSSProperties,
  type KeyboardEvent,
  type ReactNode,
} from "react";
import classes from "./source.module.css";

const ROW_HEIGHT = 20;
const PAGE_ROWS = 20;
const STEPS = new Map([
  ["ArrowDown", 1],
  ["ArrowUp", -1],
  ["PageDown", PAGE_ROWS],
  ["PageUp", -PAGE_ROWS],
  ["End", Infinity],
  ["Home", -Infinity],
]);

interface Props {
  label: string;
  count: number;
  /** Kept in view. */
  current?: number;
  /** The longest row's text, in characters. */
  columns: number;
  isMarked?: (index: number) => boolean;
  hasSamples: (index: number) => boolean;
  onSelect: (index: number) => void;
  children: (index: number) => ReactNode;
}

/** Rows of code, of which only those in view exist. N and P go to the next and previous sampled. */
export function CodeList(props: Props) {
  const { label, count, current, columns, isMarked, hasSamples, onSelect, children } = props;
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const rows = useVirtualizer({
    count,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 12,
  });

  useEffect(() => {
    const element = scroller.current;
    if (!element || current === undefined) return;
    const top = current * ROW_HEIGHT;
    const above = element.scrollTop - top;
    const below = top + ROW_HEIGHT - element.scrollTop - element.clientHeight;
    // A step past the edge scrolls by that step, and a jump lands with code on both sides.
    if (Math.max(above, below) > ROW_HEIGHT) element.scrollTop = top - element.clientHeight / 2;
    else if (above > 0) element.scrollTop -= above;
    else if (below > 0) element.scrollTop += below;
  }, [current, count]);

  function targetOf(key: string): number | undefined {
    const step = STEPS.get(key);
    if (step) return Math.max(0, Math.min(count - 1, (current ?? -1) + step));
    if (key !== "n" && key !== "p") return undefined;
    const direction = key === "n" ? 1 : -1;
    for (let row = (current ?? -1) + direction; row >= 0 && row < count; row += direction) {
      if (hasSamples(row)) return row;
    }
    return undefined;
  }

  function onKeyDown(event: KeyboardEvent) {
    const isModified = event.ctrlKey || event.metaKey || event.altKey;
    const target = isModified || count === 0 ? undefined : targetOf(event.key);
    if (target === undefined) return;
    event.preventDefault();
    onSelect(target);
  }

  const shown = rows.getVirtualItems();
  const showsCurrent = shown.some(({ index }) => index === current);
  return (
    <div
      ref={scroller}
      role="listbox"
      aria-label={label}
      aria-activedescendant={showsCurrent ? `${id}-${current}` : undefined}
      tabIndex={0}
      className={classes.list}
      onKeyDown={onKeyDown}
    >
      <div style={{ height: rows.getTotalSize(), "--columns": columns } as CSSProperties}>
        {shown.map(({ index, start }) => (
          <div
            key={index}
            id={`${id}-${index}`}
            role="option"
            aria-selected={index === current}
            aria-posinset={index + 1}
            aria-setsize={count}
            data-marked={isMarked?.(index) || undefined}
            className={classes.row}
            style={{ top: start }}
            onClick={() => onSelect(index)}
          >
            {children(index)}
          </div>
        ))}
      </div>
    </div>
  );
}
