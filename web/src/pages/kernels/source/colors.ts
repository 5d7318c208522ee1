// A reason keeps its colour from kernel to kernel. Waits for memory are warm, waits for arithmetic
// and other warps are cool, and warps that could issue are green.
const COLORS = new Map([
  ["long_scoreboard", "#d55e00"],
  ["short_scoreboard", "#e69f00"],
  ["lg_throttle", "#cc79a7"],
  ["mio_throttle", "#a6761d"],
  ["tex_throttle", "#c9bb22"],
  ["drain", "#b5485d"],
  ["math_pipe_throttle", "#8866cc"],
  ["gmma", "#aa4499"],
  ["wait", "#56b4e9"],
  ["barrier", "#1f78c1"],
  ["membar", "#5560a8"],
  ["branch_resolving", "#3aa6b0"],
  ["no_instruction", "#6b7483"],
  ["no_instructions", "#6b7483"],
  ["selected", "#009e73"],
  ["not_selected", "#8fd0a8"],
]);

export function stallColor(reason: string): string {
  return COLORS.get(reason) ?? "#a3abb8";
}
