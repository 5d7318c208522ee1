import { lazy } from "react";
import { Route } from "wouter";

const HostsPage = lazy(async () => ({ default: (await import("./HostsPage")).HostsPage }));
const HostPage = lazy(async () => ({ default: (await import("./HostPage")).HostPage }));
const MetricsPage = lazy(async () => ({ default: (await import("./MetricsPage")).MetricsPage }));

export default [
  <Route key="hosts" path="/hosts" component={HostsPage} />,
  <Route key="host" path="/hosts/:name">
    {({ name }) => <HostPage name={name} />}
  </Route>,
  <Route key="metrics" path="/hosts/:name/metrics">
    {({ name }) => <MetricsPage name={name} />}
  </Route>,
];
