import { useMemo } from "react";
// Wouter's main `useSearch` decodes once too often, which spoils a search that holds a "%".
import { navigate, useSearch } from "wouter/use-browser-location";
import { addressOf, parseView, type View } from "./view";

/** Goes to the first page unless `change` names one. */
export function changeView(change: Partial<View>, options?: { replace: boolean }): void {
  navigate(addressOf({ ...parseView(location.search), page: "", ...change }), options);
}

export function useView(): View {
  const search = useSearch();
  return useMemo(() => parseView(search), [search]);
}
