import { useQuery } from "@tanstack/react-query";
import { Role, type Identity } from "../gen/warpline/v1/access_pb";
import { Warpline } from "../gen/warpline/v1/api_pb";
import { queryClient, SESSION_KEY } from "./cache";
import { ApiError, call, hasStatus, send } from "./client";

export interface Session {
  /** Absent when nobody is signed in. */
  identity?: Identity;
  linkRefused?: boolean;
}

/** A sign-in link's token, held until the server has accepted or refused it. */
let linkToken: string | null = null;

/** Trades a token for an HttpOnly cookie, so that no script keeps it. False if it is refused. */
async function openSession(token: string): Promise<boolean> {
  // `fetch` throws on other characters in a header.
  if (!/^[!-~]+$/.test(token)) return false;
  try {
    await send("/api/session", { method: "POST", headers: { Authorization: `Bearer ${token}` } });
    return true;
  } catch (error) {
    if (hasStatus(error, 401) || hasStatus(error, 403)) return false;
    throw error;
  }
}

async function loadSession(): Promise<Session> {
  // An expired link is harmless in a browser that is still signed in, so go on either way.
  const linkRefused = linkToken !== null && !(await openSession(linkToken));
  linkToken = null;
  try {
    return { identity: await call(Warpline.method.getIdentity, {}) };
  } catch (error) {
    if (hasStatus(error, 401)) return { linkRefused };
    throw error;
  }
}

function takeLinkToken(): boolean {
  const token = /^#token=(.*)$/.exec(location.hash)?.[1];
  if (token === undefined) return false;
  history.replaceState(history.state, "", location.pathname + location.search);
  linkToken = token;
  return true;
}

/** Removes a `#token=` fragment from the address and signs in with it. Call before rendering. */
export function followSignInLinks(): void {
  takeLinkToken();
  // A link pasted into a tab that already shows its page does not reload it.
  addEventListener("hashchange", () => {
    if (takeLinkToken()) void queryClient.resetQueries();
  });
}

export function useSession() {
  return useQuery({ queryKey: SESSION_KEY, queryFn: loadSession, staleTime: Infinity });
}

/** Whether the server would let this user start runs and change reports. */
export function useMayOperate(): boolean {
  const role = useSession().data?.identity?.role;
  return role === Role.OPERATOR || role === Role.ADMIN;
}

export async function signIn(token: string): Promise<void> {
  if (!(await openSession(token))) throw new ApiError(401, "The server refused this token.");
  await queryClient.resetQueries();
}

export async function signOut(): Promise<void> {
  await send("/api/session", { method: "DELETE" }).catch((error: unknown) => {
    if (!hasStatus(error, 401)) throw error;
  });
  // A new document holds none of the reports that this one has fetched.
  location.reload();
}
