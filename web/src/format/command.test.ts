import { expect, test } from "vitest";
import { formatCommand } from "./command";

test("quotes only the arguments that a shell would change", () => {
  expect(formatCommand(["./app", "--n=4", "a b", "", "$HOME", "it's"])).toBe(
    String.raw`./app --n=4 'a b' '' '$HOME' 'it'\''s'`,
  );
});
