import { Role, type Identity } from "../gen/warpline/v1/access_pb";

const ROLES: Partial<Record<Role, string>> = {
  [Role.VIEWER]: "Viewer",
  [Role.OPERATOR]: "Operator",
  [Role.ADMIN]: "Admin",
};

/** Like "Viewer, confined to hosts gpu1, gpu2 and users ada". */
export function describeAccess({ role, scope }: Identity): string {
  const limits = (["hosts", "namespaces", "users"] as const)
    .filter((kind) => scope?.[kind].length)
    .map((kind) => `${kind} ${scope?.[kind].join(", ")}`);
  return [ROLES[role], limits.join(" and ")].filter(Boolean).join(", confined to ");
}
