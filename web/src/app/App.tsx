import { Center, Loader } from "@mantine/core";
import { Route, Switch } from "wouter";
import { useSession } from "../api/session";
import { ErrorState } from "../components/ErrorState";
import { NotFoundPage } from "../pages/NotFoundPage";
import { ReportPage } from "../pages/report/ReportPage";
import { ReportsPage } from "../pages/reports/ReportsPage";
import { SignInPage } from "../pages/SignInPage";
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
      <Switch>
        <Route path="/" component={ReportsPage} />
        <Route path="/reports/:id">{({ id }) => <ReportPage key={id} reference={id} />}</Route>
        <Route>
          <NotFoundPage />
        </Route>
      </Switch>
    </Shell>
  );
}
