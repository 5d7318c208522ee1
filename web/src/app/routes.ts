import type { ReactElement } from "react";

// Routes are tried in the order of their array; no two directories may claim the same path.
const modules = import.meta.glob<ReactElement[]>("../pages/*/routes.tsx", {
  eager: true,
  import: "default",
});

/** The `<Route>` elements that each directory of pages/ default-exports from its routes.tsx. */
export const ROUTES = Object.values(modules).flat();
