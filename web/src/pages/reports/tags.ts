export type Tags = Record<string, string>;

/** A tag without a value is its key alone. */
export function formatTag(key: string, value: string): string {
  return value ? `${key}=${value}` : key;
}

export function parseTag(text: string): [key: string, value: string] {
  const equals = text.indexOf("=");
  return equals < 0 ? [text, ""] : [text.slice(0, equals), text.slice(equals + 1)];
}

export function listTags(tags: Tags): string[] {
  return Object.entries(tags)
    .map(([key, value]) => formatTag(key, value))
    .sort();
}

export function parseTags(texts: readonly string[]): Tags {
  return Object.fromEntries(texts.map(parseTag));
}

/** A key has one value, so a later tag takes the place of an earlier one with its key. */
export function oneValueEach(texts: readonly string[]): string[] {
  return [...new Map(texts.map((text) => [parseTag(text)[0], text])).values()];
}

/** What turns `tags` into `edited`, without touching a tag that was left alone. */
export function tagChanges(tags: Tags, edited: readonly string[]) {
  const before = listTags(tags);
  return {
    removeTags: Object.entries(tags)
      .filter(([key, value]) => !edited.includes(formatTag(key, value)))
      .map(([key]) => key),
    setTags: parseTags(edited.filter((text) => !before.includes(text))),
  };
}
