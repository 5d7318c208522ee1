import type { ReactNode } from "react";
import { useMayOperate } from "../api/session";

/** Leaves out the controls that the server would refuse a viewer. */
export function ForOperators({ children }: { children: ReactNode }) {
  return useMayOperate() && children;
}
