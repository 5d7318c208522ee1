/** A file's name keeps its case. */
export function capitalize(text: string): string {
  const startsWithFileName = /^\S*[./_]\w/.test(text);
  return startsWithFileName ? text : text.charAt(0).toUpperCase() + text.slice(1);
}

/** The server words its messages to follow "warpline: ", without a capital or a full stop. */
export function asSentence(message: string): string {
  return capitalize(message) + (/[.!?]$/.test(message) ? "" : ".");
}
