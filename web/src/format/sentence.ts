/** The server words its messages to follow "warpline: ", without a capital or a full stop. */
export function asSentence(message: string): string {
  return message.charAt(0).toUpperCase() + message.slice(1) + (/[.!?]$/.test(message) ? "" : ".");
}
