import { expect, test } from "vitest";
import { formatCommand } from "../../format/command";
import { splitCommand } from "./splitCommand";

test.each([
  ["  ./app \t -n  4 ", ["./app", "-n", "4"]],
  [`a 'b c' "d e"f ''`, ["a", "b c", "d ef", ""]],
  [String.raw`a\ b '\n' "\n \" \\ \$"`, ["a b", "\\n", '\\n " \\ $']],
  ["train \\\n  --fast", ["train", "--fast"]],
  ["", []],
])("splits %j", (line, words) => {
  expect(splitCommand(line)).toEqual({ words, shellSyntax: [] });
});

test("undoes formatCommand", () => {
  const words = ["sh", "-c", `echo "it's" $HOME | wc\n`, "", "\\", "é 😀"];
  expect(splitCommand(formatCommand(words))).toEqual({ words, shellSyntax: [] });
});

test("points out what a shell would have acted on", () => {
  expect(splitCommand(`a "$B|" > c '*'`)).toEqual({
    words: ["a", "$B|", ">", "c", "*"],
    shellSyntax: ["$", ">"],
  });
});

test("refuses an unfinished line", () => {
  expect(splitCommand(`a "b`).error).toContain("not closed");
  expect(splitCommand("a \\").error).toContain("backslash");
});
