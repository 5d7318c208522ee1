import { useMemo } from "react";
// Wouter's main `useSearch` decodes once too often, which spoils a name that holds a "%".
import { navigate, useSearch } from "wouter/use-browser-location";

/** An empty value removes its parameter. */
export type ViewChanges = Record<string, string | readonly string[]>;

function change(changes: ViewChanges): void {
  const params = new URLSearchParams(location.search);
  for (const [key, values] of Object.entries(changes)) {
    params.delete(key);
    for (const value of [values].flat()) if (value) params.append(key, value);
  }
  const query = params.toString();
  navigate(location.pathname + (query && `?${query}`), { replace: true });
}

/** The query string as a page's state. Back leaves the page instead of undoing each change. */
export function useViewParams(): [URLSearchParams, typeof change] {
  const search = useSearch();
  return [useMemo(() => new URLSearchParams(search), [search]), change];
}
