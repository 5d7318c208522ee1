import { Warpline, type Report } from "../gen/warpline/v1/api_pb";
import { nameOf } from "../model/report";
import { call } from "./client";

/** Saves the report's file through the browser. `onProgress` gets the share that has come. */
export async function downloadReport(report: Report, onProgress: (share: number) => void) {
  // A blob for each piece lets the browser move a large file out of memory.
  const pieces: Blob[] = [];
  for (let offset = 0n; ;) {
    const { data } = await call(Warpline.method.downloadReport, { report: report.id, offset });
    if (data.length === 0) break;
    pieces.push(new Blob([data.slice()]));
    offset += BigInt(data.length);
    onProgress(Number(offset) / Number(report.fileBytes));
  }
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(pieces, { type: "application/octet-stream" }));
  link.download = `${nameOf(report)}.wlr`;
  link.click();
  // The browser reads the blob after the click has returned.
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
