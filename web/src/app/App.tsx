import { Center, Loader } from "@mantine/core";
import { Suspense } from "react";
import { Route, Switch } from "wouter";
import { useSession } from "../api/session";
import { ErrorState } from "../components/ErrorState";
import { LoadingRows } from "../components/LoadingRows";
import { NotFoundPage } from "../pages/NotFoundPage";
import { SignInPage } from "../pages/SignInPage";
import { ROUTES } from "./routes";
import { Shell } from "./Shell";

export function App() {
  const session = useSession();
  if (!session.data) {
    return (
      <Center mih="80vh">
        {session.error ? (
          <ErrorState title="Warpline did not load" error={session.error} retry={session.refetch} />
        ) : (
          <Loader aria-label="Loading" />
        )}
      </Center>
    );
  }

  const { identity, linkRefused = false } = session.data;
  // Signing in is not a route, so the address keeps saying where the user was going.
  if (!identity) return <SignInPage linkRefused={linkRefused} />;

  return (
    <Shell identity={identity}>
      <Suspense fallback={<LoadingRows height={96} />}>
        <Switch>
          {ROUTES}
          <Route>
            <NotFoundPage />
          </Route>
        </Switch>
      </Suspense>
    </Shell>
  );
}
