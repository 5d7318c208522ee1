import type { Stage } from "../stage";
import { stepAcross, stepAlong } from "./step";

const ZOOM_FOR_A_MS = 0.004;
const VIEWPORTS_FOR_A_MS = 0.0012;
/** A tap moves as far as holding the key for this long. */
const TAP_MS = 70;
const MOTION_KEYS = ["w", "s", "a", "d"];

/** For the help. docs/timeline.md has the same list. */
export const SHORTCUTS: { title: string; entries: [keys: string[], effect: string][] }[] = [
  {
    title: "Move",
    entries: [
      [["W", "S"], "Zoom in and out"],
      [["A", "D"], "Pan left and right"],
      [["Wheel"], "Zoom at the pointer"],
      [["Drag"], "Pan in time and through the rows"],
      [["Shift + wheel"], "Scroll the rows"],
      [["F"], "Zoom to the selection"],
      [["0"], "Show the whole trace"],
    ],
  },
  {
    title: "Select",
    entries: [
      [["Shift + drag"], "Select a range, as on the ruler"],
      [["←", "→"], "Previous and next event"],
      [["↑", "↓"], "Event in the lane above or below"],
      [["L"], "From a kernel to its launch, and back"],
      [["M"], "Mark or unmark the selection"],
      [["Shift + M"], "Remove all marks"],
      [["Esc"], "Clear the selection"],
    ],
  },
  {
    title: "Find",
    entries: [
      [["/"], "Search by name"],
      [["Enter", "N"], "Next match; with Shift, previous"],
      [["?"], "Show this help"],
    ],
  },
];

export function isTyping(target: EventTarget | null): boolean {
  const owners = "input:not([type=radio]), textarea, select, [role=dialog], [role=menu]";
  return target instanceof Element && target.closest(owners) !== null;
}

/** Makes the keys work anywhere on the page but in a field or a dialog, until `signal` aborts. */
export function attachKeys(stage: Stage, signal: AbortSignal): void {
  const { model } = stage;
  const held = new Set<string>();
  const anchorPx = () => stage.pointerPx ?? stage.widthPx / 2;

  function move(key: string, ms: number): void {
    const sign = key === "w" || key === "a" ? -1 : 1;
    if (key === "a" || key === "d") model.pan(sign * ms * VIEWPORTS_FOR_A_MS);
    else model.zoom(Math.exp(sign * ms * ZOOM_FOR_A_MS), anchorPx() / stage.widthPx);
    model.transient.set({ hover: undefined });
  }

  const commands: Record<string, (isShifted: boolean) => unknown> = {
    f: () => model.onceDetailed(() => model.focus()),
    0: () => model.show(model.bounds),
    l: () => model.onceDetailed(() => model.followLaunch()),
    m: (isShifted) =>
      isShifted
        ? model.state.set({ marks: [] })
        : model.onceDetailed(() => model.toggleMark(stage.timeAt(anchorPx()))),
    n: (isShifted) => model.findNext(isShifted),
    "?": () => model.transient.set({ isHelpOpen: true }),
    escape: () => model.clear(),
  };
  // Elsewhere, as in the panel's tabs and tables, these keep their usual meaning.
  const canvasCommands: typeof commands = {
    arrowleft: () => stepAlong(stage, -1),
    arrowright: () => stepAlong(stage, 1),
    arrowup: () => stepAcross(stage, -1),
    arrowdown: () => stepAcross(stage, 1),
    pageup: () => model.scrollBy(-0.8 * stage.heightPx),
    pagedown: () => model.scrollBy(0.8 * stage.heightPx),
  };

  function onDown(event: KeyboardEvent): void {
    if (event.ctrlKey || event.metaKey || event.altKey) return held.clear();
    if (isTyping(event.target) || model.transient.get().isHelpOpen) return;
    const key = event.key.toLowerCase();
    const isOnCanvas = event.target === stage.elements.canvas || event.target === document.body;
    const command = commands[key] ?? (isOnCanvas ? canvasCommands[key] : undefined);
    if (command) {
      event.preventDefault();
      command(event.shiftKey);
    } else if (MOTION_KEYS.includes(key) && !held.has(key)) {
      held.add(key);
      move(key, TAP_MS);
    }
  }

  stage.onFrame = (elapsedMs) => {
    for (const key of held) move(key, elapsedMs);
    return held.size > 0;
  };
  addEventListener("keydown", onDown, { signal });
  addEventListener("keyup", (event) => held.delete(event.key.toLowerCase()), { signal });
  addEventListener("blur", () => held.clear(), { signal });
}
