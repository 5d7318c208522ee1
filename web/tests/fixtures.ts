import { test as base, expect } from "@playwright/test";
import { Warpline } from "./warpline";

// Chromium logs every failed request, including those that the application expects and handles.
const HANDLED_REPLY = /^Failed to load resource: the server responded with a status of 40[014]\b/;

/**
 * Gives each test an empty server, and fails it on any error, policy violation, alert or
 * request to another origin.
 */
export const test = base.extend<{ variables: Record<string, string>; warpline: Warpline }>({
  variables: [{}, { option: true }],

  warpline: async ({ variables }, use) => {
    const warpline = await Warpline.start(variables);
    await use(warpline);
    await warpline.stop();
  },

  page: async ({ page, warpline }, use) => {
    const problems: string[] = [];
    page.on("console", (message) => {
      const handled =
        HANDLED_REPLY.test(message.text()) &&
        message.location().url.startsWith(warpline.url("/api/"));
      if (message.type() === "error" && !handled) problems.push(message.text());
    });
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("request", (request) => {
      const { origin, protocol } = new URL(request.url());
      if (protocol !== "data:" && origin !== warpline.url("")) {
        problems.push(`A request went to ${request.url()}`);
      }
    });
    page.on("dialog", (dialog) => {
      problems.push(`A script opened a dialog: ${dialog.message()}`);
      void dialog.dismiss();
    });
    await page.addInitScript(() => {
      addEventListener("securitypolicyviolation", (event) => {
        console.error(`${event.violatedDirective} blocked ${event.blockedURI}`);
      });
    });
    await use(page);
    expect(problems).toEqual([]);
  },
});
