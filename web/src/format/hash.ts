/** One step of FNV-1a. */
export const hashed = (hash: number, value: number) => Math.imul(hash ^ value, 0x01000193);

export function hashText(text: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = hashed(hash, text.charCodeAt(i));
  return hash;
}
