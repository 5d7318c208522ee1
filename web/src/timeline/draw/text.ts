/** Cuts labels to size, in one font. Adding up letters is far quicker than measuring or clipping. */
export class TextFitter {
  private readonly widthsPx = new Map<string, number>();

  fit(context: CanvasRenderingContext2D, text: string, roomPx: number): string {
    const ellipsisPx = this.widthOf(context, "…");
    let usedPx = 0;
    let kept = 0;
    for (const letter of text) {
      usedPx += this.widthOf(context, letter);
      if (usedPx > roomPx) return kept > 1 ? `${text.slice(0, kept)}…` : "";
      if (usedPx + ellipsisPx <= roomPx) kept += letter.length;
    }
    return text;
  }

  private widthOf(context: CanvasRenderingContext2D, letter: string): number {
    let widthPx = this.widthsPx.get(letter);
    if (widthPx === undefined) {
      widthPx = context.measureText(letter).width;
      this.widthsPx.set(letter, widthPx);
    }
    return widthPx;
  }
}
