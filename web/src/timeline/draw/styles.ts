import type { TimelineLabel } from "../../gen/warpline/v1/timeline_pb";
import { colorOf, inkOn, mix } from "../colors";
import { shortName } from "../names";
import type { Theme } from "./frame";
import { TextFitter } from "./text";

/** How each of a window's labels looks. */
export interface LabelStyles {
  /** 0xBBGGRR, the order of ImageData's bytes. */
  colors: Uint32Array;
  inks: string[];
  /** Filled in as labels are drawn: most never are. */
  texts: (string | undefined)[];
}

/** Colours and fitted text for one theme and one search, worked out once. */
export class Styles {
  private readonly windows = new WeakMap<TimelineLabel[], LabelStyles>();
  private readonly fitter = new TextFitter();

  constructor(
    readonly theme: Theme,
    readonly search: string,
  ) {}

  of(labels: TimelineLabel[]): LabelStyles {
    let styles = this.windows.get(labels);
    if (styles) return styles;
    styles = { colors: new Uint32Array(labels.length), inks: [], texts: [] };
    const { isDark, dimmed } = this.theme;
    const search = this.search.toLowerCase();
    for (const [place, label] of labels.entries()) {
      const matches = search === "" || label.name.toLowerCase().includes(search);
      const own = colorOf(label, isDark);
      const rgb = matches ? own : mix(own, isDark ? 0x262b33 : 0xeceef1, 0.88);
      styles.colors[place] = ((rgb & 255) << 16) | (rgb & 0xff00) | (rgb >> 16);
      styles.inks.push(matches ? inkOn(rgb) : dimmed);
    }
    this.windows.set(labels, styles);
    return styles;
  }

  /** As much of a label as fits. */
  fit(context: CanvasRenderingContext2D, labels: TimelineLabel[], place: number, roomPx: number) {
    const text = (this.of(labels).texts[place] ??= shortName(labels[place]));
    return this.fitter.fit(context, text, roomPx);
  }
}
